#include "util/exponentiate.h"

#include <cmath>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "util/exponentiate.cc"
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

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(ExponentiateAll);

void Exponentiate(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(ExponentiateAll)(values.data(), values.size());
}

}  // namespace tamis
#endif  // HWY_ONCE
