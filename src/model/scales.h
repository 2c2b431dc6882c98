#ifndef TAMIS_MODEL_SCALES_H_
#define TAMIS_MODEL_SCALES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/count_table.h"

namespace tamis {

// What a run of cells says about each label. Sums are integers, so they add up
// exactly however the run is split.
struct Evidence {
  static constexpr double kUnit = 1.0 / (1 << 14);

  std::vector<int64_t> sums;  // Of g nb + q w, by label.
  int64_t spread = 0;         // The sum of q.
  size_t familiar = 0;        // Cells with a count; the others add nothing.
};

// The inner loop of the corrected kind (corrected.cc has the formula). It takes
// sixteen features at a time through the CPU's widest vectors, with plain IEEE
// operations only, so the result is the same on every CPU.
struct Scales {
  static constexpr float kMinSpread = 0.3F;

  // Adds to `*evidence`, which has a sum for each of `log_sizes`, and at least
  // two.
  void Weigh(const CountTable& table,
             std::span<const CountTable::Cell* const> cells,
             Evidence* evidence) const;

  float alpha = 0;
  float max_spread = 0;
  float bayes_share = 0;
  float fade = 0;  // g = bayes_share - fade * log(documents + alpha)
  std::vector<float> log_sizes;  // nb's denominators, by label.
  std::vector<uint32_t> labels;  // Those that take part.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_SCALES_H_
