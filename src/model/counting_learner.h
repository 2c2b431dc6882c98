#ifndef TAMIS_MODEL_COUNTING_LEARNER_H_
#define TAMIS_MODEL_COUNTING_LEARNER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/label_book.h"
#include "model/learner.h"

namespace tamis {

// What the kinds share whose tables are plain sums of their lessons. Each copy
// of a lesson counts, and their order does not matter.
class CountingLearner : public Learner {
 public:
  // `labels` must outlive the learner.
  explicit CountingLearner(const LabelBook* labels) : labels_(*labels) {}

  void Fit(std::span<const Sample> samples, const FitOptions& options) override;
  bool Restore(std::span<const Sample> samples) override;
  void Learn(const Sample& sample) override { Apply(sample, 1); }

  // Subclasses call these first.
  void Apply(const Sample& sample, int sign) override;
  void Prepare() override;
  void Describe(ModelInfo* info) const override;
  void Save(Part part, Encoder* out) const override;
  void Load(Part part, Decoder* in) override;

 protected:
  // The sum of the lessons' weights, by label.
  const std::vector<uint64_t>& weights() const { return weights_; }

  // Adds the logarithms of those.
  void AddPriors(Scores* scores) const;

 private:
  const LabelBook& labels_;
  std::vector<uint64_t> weights_;
  std::vector<double> log_weights_;
  double unfamiliar_ = -1;  // As the replay found it; negative if it did not.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_COUNTING_LEARNER_H_
