#ifndef TAMIS_MODEL_ASSISTANT_H_
#define TAMIS_MODEL_ASSISTANT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/blend.h"
#include "model/corrected.h"
#include "model/guesses.h"
#include "model/starter.h"

namespace tamis {

// What a text model draws on besides its user's lessons: a starter's lessons,
// and guesses about unlabelled texts. Only a replay takes them in, and it lets
// the user's lessons, held out, decide how much they count. The learner has the
// counts of the guesses, and this completes its scores.
class Assistant final : public CorrectedLearner::Supplement {
 public:
  // Whether a model of these options can have one.
  static bool Suits(const ModelOptions& options);
  // Whether a sample is for the assistant.
  static bool Takes(const Sample& sample) {
    return sample.origin == Origin::kStarter || sample.origin == Origin::kGuess;
  }

  // `labels` and `learner` must outlive it.
  Assistant(ModelOptions options, const LabelBook* labels,
            CorrectedLearner* learner);

  // Fits the learner to the user's `examples`, as Learner::Fit() does, and
  // takes in the `others`. The held-out scores are those of the whole model.
  void Fit(std::span<const Sample> examples, std::span<const Sample> others,
           const FitOptions& options);

  // As in Learner. The guesses that count are appended to `for_learner`.
  bool Restore(std::span<const Sample> others,
               std::vector<Sample>* for_learner);
  // Adds or subtracts a sample that the last replay had.
  void Apply(const Sample& sample, int sign);
  void Prepare();

  void Complete(const Features& features, bool alone,
                Scores* scores) const override;
  double share() const override { return blend_.own; }
  double chosen() const { return blend_.chosen; }
  // Completes the contributions that the learner has found.
  void Explain(const Question& question, Explanation* explanation) const;
  void Describe(ModelInfo* info) const;

  // The weights that Features::found is to refer to.
  const Weights& first_weights() const;

  void Save(Part part, Encoder* out) const;
  bool Load(Part part, Decoder* in);
  uint64_t Digest() const;
  TableSize Size() const;

 private:
  class Replay;

  // How the last replay found the guesses. Accuracies are negative if unknown.
  struct Verdict {
    double before = -1, after = -1;
    uint64_t harmful = 0;
  };

  const ModelOptions options_;
  const LabelBook& labels_;
  CorrectedLearner* const learner_;

  std::optional<Starter> starter_;
  Blend blend_;
  Guesses guesses_;
  Verdict verdict_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_ASSISTANT_H_
