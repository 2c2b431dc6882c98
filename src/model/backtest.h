#ifndef TAMIS_MODEL_BACKTEST_H_
#define TAMIS_MODEL_BACKTEST_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/examples.h"
#include "model/judge.h"
#include "model/label_record.h"

namespace tamis {

// Keeps the held-out scores of a replay, for as many examples as fit a few
// megabytes, and works out each label's record from them.
class Backtest {
 public:
  // `lessons` are those that `examples` was made from. Both must outlive this.
  Backtest(std::span<const Sample> lessons, const Examples* examples,
           size_t labels);

  // As FitOptions::held_out.
  void Keep(size_t example, const Scores& scores);

  // For a multi-label model: sets the curve in each record, by label number.
  void FitCurves(std::span<LabelRecord> records) const;

  // Judges the examples, and adds the outcomes to the records. Each counts
  // once, whatever its weight, since a cut-off is for documents that are still
  // to come.
  void Run(const Rules& rules, std::span<LabelRecord> records) const;

 private:
  struct Kept {
    uint32_t example;
    float resemblance;
  };

  std::span<const float> ValuesOf(size_t kept) const {
    return std::span(values_).subspan(kept * labels_, labels_);
  }

  const std::span<const Sample> lessons_;
  const Examples& examples_;
  const size_t labels_;
  size_t room_;
  size_t period_ = 1;             // One example in this many is kept.
  std::vector<uint32_t> places_;  // In kept_, by example.
  std::vector<Kept> kept_;
  std::vector<float> values_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_BACKTEST_H_
