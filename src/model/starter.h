#ifndef TAMIS_MODEL_STARTER_H_
#define TAMIS_MODEL_STARTER_H_

#include <span>
#include <vector>

#include "model/corrected.h"
#include "model/label_book.h"

namespace tamis {

// A model of the lessons that came with a starter. They are thousands, and of
// other kinds of text than the user's, so in one table with the user's lessons
// they would drown them.
class Starter {
 public:
  // `outer` has the labels of the whole model, and must outlive this. Scores
  // and questions go by its numbers.
  Starter(const ModelOptions& options, const LabelBook* outer);

  // These are as in Learner, but fill in the samples' labels.
  void Fit(std::vector<Sample> samples, const FitOptions& options);
  bool Restore(std::vector<Sample> samples);
  void Apply(Sample sample, int sign);
  void Prepare();

  // A label that it has no lessons of gets the average of the others, 0.
  void Score(const Features& features, Scores* scores) const;
  void Explain(Question question, Explanation* explanation) const;

  const CorrectedLearner& learner() const { return learner_; }
  void Save(Part part, Encoder* out) const;
  bool Load(Part part, Decoder* in);
  uint64_t Digest() const;

 private:
  const LabelBook& outer_;
  LabelBook labels_;
  CorrectedLearner learner_;
  // By outer number, this model's or kNoLabel. From Prepare().
  std::vector<uint32_t> numbers_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_STARTER_H_
