#include "model/scales.h"

#include <algorithm>
#include <array>
#include <limits>

#include "model/fixed_log.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/scales.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TAMIS_MODEL_SCALES_CC_ONCE_
#define TAMIS_MODEL_SCALES_CC_ONCE_
namespace tamis {
namespace {

constexpr size_t kLanes = 16;
// Features between two flushes of the 32-bit sums.
constexpr size_t kStretch = 256;
// Features are spread out this many labels' worth at a time: few enough to stay
// in the first-level cache, and enough that reading does not wait for the
// writes.
constexpr size_t kTileRows = 96;

// What one label has for sixteen features.
struct alignas(64) Row {
  std::array<int32_t, kLanes> counts;
  std::array<int32_t, kLanes> weights;
};

// One label's working values.
struct alignas(64) Tally {
  std::array<float, kLanes> likelihoods;
  std::array<int32_t, kLanes> sums;
};

}  // namespace
}  // namespace tamis
#endif

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kLanes>;
using Ints = hn::RebindToSigned<Floats>;

// The natural logarithm of count + alpha, within 0.001. A float's bits, read as
// an integer, are its logarithm but for a wobble, which a cubic takes out.
HWY_INLINE hn::Vec<Floats> Log(hn::Vec<Ints> counts, float alpha) {
  const Floats f;
  const Ints d;
  const auto bits =
      hn::BitCast(d, hn::ConvertTo(f, counts) + hn::Set(f, alpha));
  const auto m = hn::ConvertTo(f, hn::And(bits, hn::Set(d, 0x7fffff))) *
                 hn::Set(f, 0x1p-23F);
  const auto wobble = m * (hn::Set(f, 1) - m) *
                      (hn::Set(f, 0.29311F) - hn::Set(f, 0.11036F) * m);
  return hn::ConvertTo(f, bits - hn::Set(d, 127 << 23)) *
             hn::Set(f, 0.69314718F * 0x1p-23F) +
         wobble;
}

// Adds the features in `groups` groups of `width` rows to the tallies' sums.
// The two tallies past the labels' get the spread and the number of familiar
// features.
void WeighTile(const Scales& scales, const Row* rows, size_t groups,
               size_t width, Tally* tallies) {
  const Floats f;
  const Ints d;
  constexpr auto kScale = static_cast<float>(1 / Evidence::kUnit);
  const std::span<const uint32_t> labels = scales.labels;
  const float* const log_sizes = scales.log_sizes.data();
  const float alpha = scales.alpha;
  for (const Row* const end = rows + groups * width; rows != end;
       rows += width) {
    for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(f)) {
      const auto add = [&](size_t tally, hn::Vec<Ints> amount) HWY_ATTR {
        int32_t* sums = &tallies[tally].sums[lane];
        hn::Store(hn::Load(d, sums) + amount, d, sums);
      };
      auto documents = hn::Zero(d);
      auto low = hn::Set(f, std::numeric_limits<float>::max());
      auto high = hn::Neg(low);
      for (const uint32_t c : labels) {
        const auto counts = hn::Load(d, &rows[c].counts[lane]);
        const auto likelihood = Log(counts, alpha) - hn::Set(f, log_sizes[c]);
        hn::Store(likelihood, f, &tallies[c].likelihoods[lane]);
        documents = documents + counts;
        low = hn::Min(low, likelihood);
        high = hn::Max(high, likelihood);
      }
      const auto seen = hn::Gt(documents, hn::Zero(d));
      const auto scale =
          hn::IfThenElseZero(hn::RebindMask(f, seen), hn::Set(f, kScale));
      const auto g = (hn::Set(f, scales.bayes_share) -
                      hn::Set(f, scales.fade) * Log(documents, alpha)) *
                     scale;
      const auto q = (hn::Min(high - low, hn::Set(f, scales.max_spread)) +
                      hn::Set(f, Scales::kMinSpread)) *
                     scale;
      const auto per_weight = q * hn::Set(f, 1.0F / kFixedOne);
      for (const uint32_t c : labels) {
        const auto likelihood =
            hn::Load(f, &tallies[c].likelihoods[lane]) - high;
        const auto weight =
            hn::ConvertTo(f, hn::Load(d, &rows[c].weights[lane]));
        add(c, hn::NearestInt(g * likelihood + per_weight * weight));
      }
      add(width, hn::NearestInt(q));
      add(width + 1, hn::IfThenElseZero(seen, hn::Set(d, 1)));
    }
  }
}

// Returns a tally's sum, and clears it.
int32_t Drain(Tally* tally) {
  const Ints d;
  auto sum = hn::Zero(d);
  for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
    sum = sum + hn::Load(d, &tally->sums[lane]);
    hn::Store(hn::Zero(d), d, &tally->sums[lane]);
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

void Place(const CountTable::Entry& entry, size_t lane, Row* rows) {
  rows[entry.label].counts[lane] = static_cast<int32_t>(entry.count);
  rows[entry.label].weights[lane] = entry.weight;
}

// Spreads cells out over rows, which it clears first.
void Spread(const CountTable& table,
            std::span<const CountTable::Cell* const> cells, size_t width,
            Row* rows) {
  const size_t size = cells.size();
  std::fill_n(rows, (size + kLanes - 1) / kLanes * width, Row());
  if (!table.has_wide_cells()) {
    for (size_t i = 0; i < size; ++i) {
      const CountTable::Cell cell = *cells[i];
      Row* const group = rows + i / kLanes * width;
      Place({0, cell.count[0], cell.weight}, i % kLanes, group);
      Place({1, cell.count[1], static_cast<int32_t>(-int64_t{cell.weight})},
            i % kLanes, group);
    }
    return;
  }
  std::array<CountTable::List, kStretch> lists;
  table.ListEntries(cells, lists.data());
  for (size_t i = 0; i < size; ++i) {
    const CountTable::Entry* const entries = lists[i].entries;
    const size_t last = lists[i].size - 1;
    // Four at a time, repeating the last, so that a short list takes no branch.
    for (size_t e = 0; e <= last; e += 4) {
      const std::array four = {entries[e], entries[std::min(e + 1, last)],
                               entries[std::min(e + 2, last)],
                               entries[std::min(e + 3, last)]};
      for (const CountTable::Entry& entry : four)
        Place(entry, i % kLanes, rows + i / kLanes * width);
    }
  }
}

void WeighCells(const Scales& scales, const CountTable& table,
                std::span<const CountTable::Cell* const> cells, Row* rows,
                Tally* tallies, Evidence* evidence) {
  const size_t width = evidence->sums.size();
  const size_t tile = kLanes * std::max<size_t>(kTileRows / width, 1);
  while (!cells.empty()) {
    auto stretch = cells.first(std::min(kStretch, cells.size()));
    cells = cells.subspan(stretch.size());
    while (!stretch.empty()) {
      const size_t size = std::min(tile, stretch.size());
      Spread(table, stretch.first(size), width, rows);
      WeighTile(scales, rows, (size + kLanes - 1) / kLanes, width, tallies);
      stretch = stretch.subspan(size);
    }
    for (const uint32_t c : scales.labels)
      evidence->sums[c] += Drain(&tallies[c]);
    evidence->spread += Drain(&tallies[width]);
    evidence->familiar += static_cast<size_t>(Drain(&tallies[width + 1]));
  }
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(WeighCells);

void Scales::Weigh(const CountTable& table,
                   std::span<const CountTable::Cell* const> cells,
                   Evidence* evidence) const {
  if (labels.empty()) return;
  thread_local std::vector<Row> rows;
  thread_local std::vector<Tally>
      tallies;  // Their sums are zero between calls.
  const size_t width = evidence->sums.size();
  if (tallies.size() < width + 2) {
    rows.resize(std::max(width, kTileRows));
    tallies.resize(width + 2);
  }
  HWY_DYNAMIC_DISPATCH(WeighCells)
  (*this, table, cells, rows.data(), tallies.data(), evidence);
}

}  // namespace tamis
#endif  // HWY_ONCE
