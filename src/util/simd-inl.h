// Vectors of 32-bit words, for the files that Highway compiles once for each
// instruction set. So this header is included once for each too.

#if defined(TAMIS_UTIL_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TAMIS_UTIL_SIMD_INL_H_
#undef TAMIS_UTIL_SIMD_INL_H_
#else
#define TAMIS_UTIL_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "util/buffer.h"

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::CappedTag<uint32_t, kMaxLanes>;
using Words = hn::Vec<WordTag>;

HWY_INLINE size_t Lanes() { return hn::Lanes(WordTag()); }

HWY_INLINE Words SameWords(uint32_t word) { return hn::Set(WordTag(), word); }
HWY_INLINE Words CountFrom(uint32_t first) {
  return hn::Add(hn::Iota(WordTag(), 0), SameWords(first));
}
HWY_INLINE Words LoadWords(const uint32_t* from) {
  return hn::LoadU(WordTag(), from);
}
HWY_INLINE void StoreWords(Words words, uint32_t* to) {
  hn::StoreU(words, WordTag(), to);
}
HWY_INLINE Words GatherWords(const uint32_t* table, Words places) {
  return hn::GatherIndex(WordTag(), table,
                         hn::BitCast(hn::RebindToSigned<WordTag>(), places));
}

// Stores the chosen words, and returns their number. It may overwrite a whole
// vector. Highway's CompressStore() is far slower on some CPUs.
HWY_INLINE size_t AppendIf(hn::Mask<WordTag> chosen, Words words,
                           uint32_t* to) {
  StoreWords(hn::Compress(words, chosen), to);
  return hn::CountTrue(WordTag(), chosen);
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TAMIS_UTIL_SIMD_INL_H_
