#include "text/tokenizer.h"

#include <bit>
#include <cstring>

#include "util/strings.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/tokenizer.cc"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/highway.h>

#include "util/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {

constexpr size_t kBlock = 64;

// Appends the positions of the set bits, and may write past the last.
HWY_INLINE uint32_t* AppendPositions(uint64_t bits, uint32_t base,
                                     uint32_t* out) {
  for (size_t lane = 0; lane < kBlock; lane += Lanes()) {
    const uint64_t some = bits >> lane;
    out += AppendIf(
        hn::LoadMaskBits(WordTag(), reinterpret_cast<const uint8_t*>(&some)),
        CountFrom(base + lane), out);
  }
  return out;
}

template <typename Tag, typename Mask>
HWY_INLINE uint64_t ToBits(Tag tag, Mask mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

// Lower-cases `text` in place, finds its tokens and returns their number.
// `size` is a multiple of kBlock and the last byte is a space.
size_t FoldAndSplit(uint8_t* text, size_t size, bool keep_punctuation,
                    uint32_t* starts, uint32_t* ends) {
  const hn::CappedTag<uint8_t, kBlock> tag;
  const auto in_range = [tag](auto bytes, uint8_t low, uint8_t high) HWY_ATTR {
    return hn::Lt(hn::Sub(bytes, hn::Set(tag, low)),
                  hn::Set(tag, static_cast<uint8_t>(high - low + 1)));
  };
  const uint32_t* const first = starts;
  uint64_t word_carry = 0;
  uint64_t mark_carry = 0;
  for (size_t base = 0; base < size; base += kBlock) {
    uint64_t word = 0;
    uint64_t printable = 0;
    for (size_t lane = 0; lane < kBlock; lane += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, text + base + lane);
      const auto lower = hn::Or(bytes, hn::Set(tag, 0x20));
      const auto letter = in_range(lower, 'a', 'z');
      hn::StoreU(hn::IfThenElse(letter, lower, bytes), tag, text + base + lane);
      word |= ToBits(tag, hn::Or(hn::Or(letter, in_range(bytes, '0', '9')),
                                 in_range(bytes, 0x80, 0xff)))
              << lane;
      printable |= ToBits(tag, in_range(bytes, '!', '~')) << lane;
    }
    const uint64_t mark = keep_punctuation ? printable & ~word : 0;
    const uint64_t after_word = word << 1 | word_carry;
    const uint64_t after_mark = mark << 1 | mark_carry;
    word_carry = word >> 63;
    mark_carry = mark >> 63;
    const auto at = static_cast<uint32_t>(base);
    starts = AppendPositions((word & ~after_word) | (mark & ~after_mark), at,
                             starts);
    ends =
        AppendPositions((~word & after_word) | (~mark & after_mark), at, ends);
  }
  return static_cast<size_t>(starts - first);
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(FoldAndSplit);

void Tokenizer::Split(std::string_view text, bool keep_punctuation) {
  constexpr size_t kBlock = HWY_NAMESPACE::kBlock;
  // The buffers take ten times the longest text, so those of a long one go.
  constexpr size_t kLongTextBytes = size_t{128} << 10;
  if (folded_.size() > kLongTextBytes && text.size() < kLongTextBytes / 2) {
    std::string().swap(normalized_);
    *this = Tokenizer();
  }
  disguises_ = {};
  ascii_ = IsAscii(text);
  if (!ascii_) {
    disguises_ = Normalize(text, &normalized_);
    text = normalized_;
  }
  const size_t size = (text.size() / kBlock + 1) * kBlock;
  if (folded_.size() < size + kPadding) {
    folded_.resize(size + kPadding);
    starts_.resize(size + kBlock);
    ends_.resize(size + kBlock);
  }
  std::memset(folded_.data() + size - kBlock, ' ', kBlock);
  text.copy(folded_.data(), text.size());
  size_ = HWY_DYNAMIC_DISPATCH(FoldAndSplit)(
      reinterpret_cast<uint8_t*>(folded_.data()), size, keep_punctuation,
      starts_.data(), ends_.data());
}

}  // namespace tamis
#endif  // HWY_ONCE
