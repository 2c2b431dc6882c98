#ifndef TAMIS_MODEL_CORRECTED_H_
#define TAMIS_MODEL_CORRECTED_H_

#include <array>
#include <vector>

#include "model/count_table.h"
#include "model/formula.h"
#include "model/label_book.h"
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

  // Something else that has a say in the scores.
  class Supplement {
   public:
    virtual ~Supplement() = default;
    // It is `alone` while the learner is empty().
    virtual void Complete(const Features& features, bool alone,
                          Scores* scores) const = 0;
    // The factor that it gives the learner's scores.
    virtual double share() const = 0;
  };

  // `labels` must outlive the learner.
  CorrectedLearner(const ModelOptions& options, const LabelBook* labels);

  void Fit(std::span<const Sample> samples, const FitOptions& options) override;
  bool Restore(std::span<const Sample> samples) override;
  void Learn(const Sample& sample) override;
  void Apply(const Sample& sample, int sign) override;
  void Prepare() override;
  void Score(const Features& features, Scores* scores) const override;
  void Explain(const Question& question,
               Explanation* explanation) const override;
  void Describe(ModelInfo* info) const override;

  void Save(Part part, Encoder* out) const override;
  void Load(Part part, Decoder* in) override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  TableSize Size() const override;
  std::vector<KeyIndex*> GrowingIndexes() override;

  // As much of Fit() as scoring needs.
  void FitOnce(std::span<const Sample> samples, const FitOptions& options);

  bool empty() const { return features_ == 0; }
  // It must outlive the learner, and has no part in Fit().
  void set_supplement(const Supplement* supplement) {
    supplement_ = supplement;
  }

  // The rest is for the personal layers, which learn by the same rule.
  const Formula& formula() const { return formula_; }
  const Weights& weights() const { return weights_; }
  uint32_t spam() const { return labels_.spam(); }
  // The weights' handle for each key. Valid until this thread's next call.
  std::span<const uint32_t> HandlesOf(const Features& features) const;
  // Puts into a lesson's trace the live steps that its `scores` call for.
  // Returns whether there are any.
  bool TakeLiveSteps(const Sample& sample, Scores* scores,
                     const Reach& reach) const;

 private:
  CorrectedLearner(const Tuning& tuning, double alpha, bool mail,
                   const LabelBook* labels);

  void CrossValidate(std::span<const Sample> samples,
                     const FitOptions& options) const;
  double MeasureUnfamiliar(std::span<const Sample> samples) const;
  void LoadTotals(Decoder* in);
  void LoadSizes(Decoder* in);
  void SetFitted(CountTable counts);
  void CountSizes(const Sample& sample, int sign);
  Reach Change(const Sample& sample, CountTable::Change change);
  void ToScores(const Weights::Sums& sums, int section, size_t size,
                std::vector<double>* values) const;
  void AddPriors(Scores* scores) const;
  void ScoreOwn(const Features& features, Scores* scores) const;

  const double alpha_;
  const bool mail_;
  const LabelBook& labels_;
  const Supplement* supplement_ = nullptr;

  Formula formula_;
  CountTable fitted_;
  // For fitted lessons that go or come back: rows that stand in for fitted_'s.
  CountTable amended_;
  CountTable live_;  // The lessons since the replay.
  Weights weights_;
  // These two are as the last replay found them. The second is negative if it
  // did not.
  uint64_t bytes_per_feature_;
  double unfamiliar_ = -1;
  uint64_t features_ = 0;
  std::vector<Totals::BySection> sizes_;  // By label.

  // From Prepare(), by label.
  std::array<std::vector<double>, kSections> log_sizes_;
  std::vector<double> priors_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_CORRECTED_H_
