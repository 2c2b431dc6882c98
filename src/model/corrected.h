#ifndef TAMIS_MODEL_CORRECTED_H_
#define TAMIS_MODEL_CORRECTED_H_

#include <array>
#include <vector>

#include "model/count_table.h"
#include "model/formula.h"
#include "model/learner.h"
#include "model/weights.h"
#include "tamis/options.h"

namespace tamis {

// The default kind: Naive Bayes on distinct features, plus weights that learn
// from its mistakes. model/formula.h has the formula.
//
//   lessons --Fit()--> count table --Formula::Fold()--> weights --> scores
//
// A lesson between replays changes only the rows of its own features, and folds
// them again.
class CorrectedLearner final : public Learner {
 public:
  using Reach = std::array<double, kSections>;  // As in steps.h.

  explicit CorrectedLearner(const ModelOptions& options);

  void AddLabel(bool flagged) override;
  bool uses_priors() const override { return false; }
  size_t Fit(std::span<const Sample> samples,
             const FitOptions& options) override;
  void SaveFit(Encoder* out) const override;
  bool Restore(std::span<const Sample> samples, Decoder* fit) override;
  void Learn(const Sample& sample) override;
  void Apply(const Sample& sample, int sign) override;
  void MakeRoom(RwLock* readers) override;
  void LookUp(std::span<const uint32_t> keys, uint32_t* found) const override;
  void Prefetch(const Features& features) const override;
  void Score(const Features& features, Scores* scores) const override;
  void Explain(const Question& question,
               Explanation* explanation) const override;
  void Describe(ModelInfo* info) const override;
  uint64_t MemoryBytes() const override;
  uint64_t AllocatedBytes() const override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  void Save(const Parts<Encoder>& out) const override;
  void Load(const Parts<Decoder>& in) override;

  // The rest is for the personal layers, which learn by the same rule.
  const Formula& formula() const { return formula_; }
  // Valid until this thread's next call.
  std::span<const uint32_t> HandlesOf(const Features& features) const;
  const Weights& weights() const { return weights_; }
  uint32_t flagged_label() const { return flagged_; }
  // Puts into a lesson's trace the live steps that its `scores` call for.
  // Returns whether there are any.
  bool TakeSteps(const Sample& sample, const Scores& scores,
                 const Reach& reach) const;

 private:
  CorrectedLearner(const Tuning& tuning, double alpha, bool mail);

  size_t FitOnce(std::span<const Sample> samples, const FitOptions& options);
  void CrossValidate(std::span<const Sample> samples,
                     const FitOptions& options) const;
  void SetTotals(Totals totals);
  void LoadFit(Decoder* in);
  void SetFitted(CountTable counts);
  void Count(const Sample& sample, int sign);
  Reach Change(const Sample& sample, CountTable::Change change);
  void ToScores(const Weights::Sums& sums, int section, size_t size,
                std::vector<double>* values) const;

  const double alpha_;
  const bool mail_;
  uint32_t flagged_ = kNoLabel;

  Formula formula_;
  CountTable fitted_;
  // For fitted lessons that go or come back: rows that stand in for fitted_'s.
  CountTable amended_;
  CountTable live_;  // The lessons since the replay.
  Weights weights_;
  uint64_t bytes_per_feature_;  // As the last replay found it.
  uint64_t features_ = 0;
  std::vector<Totals::BySection> sizes_;  // By label.
  std::array<std::vector<double>, kSections> log_sizes_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_CORRECTED_H_
