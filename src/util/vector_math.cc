#include "util/vector_math.h"

#include <algorithm>
#include <cmath>
#include <limits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "util/vector_math.cc"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void ExponentiateAll(double* values, size_t size) {
  const hn::ScalableTag<double> tag;
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= size; i += hn::Lanes(tag)) {
    hn::StoreU(hn::Exp(tag, hn::LoadU(tag, values + i)), tag, values + i);
  }
  for (; i < size; ++i) values[i] = values[i] == 0 ? 1 : std::exp(values[i]);
}

size_t FindLargest(const double* values, size_t size, size_t left_out) {
  const hn::ScalableTag<double> tag;
  const size_t lanes = hn::Lanes(tag);
  if (size < 2 * lanes) {
    size_t best = left_out == 0 ? 1 : 0;
    for (size_t i = best + 1; i < size; ++i) {
      best = i != left_out && values[i] > values[best] ? i : best;
    }
    return best;
  }
  const auto lowest = hn::Set(tag, std::numeric_limits<double>::lowest());
  const auto skipped = hn::Set(tag, static_cast<double>(left_out));
  const auto first_places = hn::Iota(tag, 0);
  auto largest = lowest;
  auto their_places = hn::Set(tag, left_out == 0 ? 1.0 : 0.0);
  for (size_t next = 0; next < size; next += lanes) {
    const size_t i = std::min(next, size - lanes);  // The last may overlap.
    const auto places =
        hn::Add(first_places, hn::Set(tag, static_cast<double>(i)));
    const auto some = hn::IfThenElse(hn::Eq(places, skipped), lowest,
                                     hn::LoadU(tag, values + i));
    const auto larger = hn::Gt(some, largest);
    their_places = hn::IfThenElse(larger, places, their_places);
    largest = hn::IfThenElse(larger, some, largest);
  }
  const auto best = hn::Eq(largest, hn::MaxOfLanes(tag, largest));
  return static_cast<size_t>(hn::GetLane(hn::MinOfLanes(
      tag, hn::IfThenElse(best, their_places, hn::Neg(lowest)))));
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(ExponentiateAll);
HWY_EXPORT(FindLargest);

void Exponentiate(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(ExponentiateAll)(values.data(), values.size());
}

size_t PlaceOfLargest(std::span<const double> values, size_t left_out) {
  return HWY_DYNAMIC_DISPATCH(FindLargest)(values.data(), values.size(),
                                           left_out);
}

}  // namespace tamis
#endif  // HWY_ONCE
