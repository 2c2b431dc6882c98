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

template <typename Tag, typename Bytes>
HWY_INLINE auto InRange(Tag tag, Bytes bytes, uint8_t low, uint8_t high) {
  return hn::Lt(hn::Sub(bytes, hn::Set(tag, low)),
                hn::Set(tag, static_cast<uint8_t>(high - low + 1)));
}

// `size` is a multiple of kBlock, and one more byte can be read.
Tokenizer::Scripts FindScripts(const uint8_t* text, size_t size) {
  const hn::CappedTag<uint8_t, kBlock> tag;
  uint64_t korean = 0;
  uint64_t other = 0;
  for (size_t i = 0; i < size; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, text + i);
    const auto next = hn::LoadU(tag, text + i + 1);
    const uint64_t syllables =
        ToBits(tag, InRange(tag, bytes, 0xeb, 0xec)) |
        ToBits(tag, hn::And(InRange(tag, bytes, 0xea, 0xea),
                            InRange(tag, next, 0xb0, 0xbf))) |
        ToBits(tag, hn::And(InRange(tag, bytes, 0xed, 0xed),
                            InRange(tag, next, 0x80, 0x9d)));
    korean |= syllables;
    other |= ToBits(tag, InRange(tag, bytes, 0xc0, 0xff)) & ~syllables;
  }
  return {korean != 0, other != 0};
}

// Lower-cases `text` in place, finds its tokens and returns their number.
// `size` is a multiple of kBlock and the last byte is a space.
size_t FoldAndSplit(uint8_t* text, size_t size, bool keep_punctuation,
                    uint32_t* starts, uint32_t* ends) {
  const hn::CappedTag<uint8_t, kBlock> tag;
  const uint32_t* const first = starts;
  uint64_t word_carry = 0;
  uint64_t mark_carry = 0;
  for (size_t base = 0; base < size; base += kBlock) {
    uint64_t word = 0;
    uint64_t printable = 0;
    for (size_t lane = 0; lane < kBlock; lane += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, text + base + lane);
      const auto lower = hn::Or(bytes, hn::Set(tag, 0x20));
      const auto letter = InRange(tag, lower, 'a', 'z');
      hn::StoreU(hn::IfThenElse(letter, lower, bytes), tag, text + base + lane);
      word |= ToBits(tag, hn::Or(hn::Or(letter, InRange(tag, bytes, '0', '9')),
                                 InRange(tag, bytes, 0x80, 0xff)))
              << lane;
      printable |= ToBits(tag, InRange(tag, bytes, '!', '~')) << lane;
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

HWY_EXPORT(FindScripts);
HWY_EXPORT(FoldAndSplit);

// Copies `text` to folded_, with spaces up to the end of a block, and returns
// the size with those.
size_t Tokenizer::Take(std::string_view text) {
  constexpr size_t kBlock = HWY_NAMESPACE::kBlock;
  const size_t size = (text.size() / kBlock + 1) * kBlock;
  if (folded_.size() < size + kPadding) {
    folded_.resize(size + kPadding);
    starts_.resize(size + kBlock);
    ends_.resize(size + kBlock);
  }
  std::memset(folded_.data() + size - kBlock, ' ', kBlock);
  text.copy(folded_.data(), text.size());
  scripts_ = ascii_ ? Scripts()
                    : HWY_DYNAMIC_DISPATCH(FindScripts)(
                          reinterpret_cast<uint8_t*>(folded_.data()), size);
  return size;
}

void Tokenizer::Split(std::string_view text, bool keep_punctuation) {
  // The buffers take ten times the longest text, so those of a long one go.
  constexpr size_t kLongTextBytes = size_t{128} << 10;
  if (folded_.size() > kLongTextBytes && text.size() < kLongTextBytes / 2) {
    std::string().swap(normalized_);
    *this = Tokenizer();
  }
  disguises_ = {};
  ascii_ = IsAscii(text);
  size_t size = Take(text);
  // Korean syllables need no change either.
  if (!ascii_ && (scripts_.other || !IsUtf8(text))) {
    disguises_ = Normalize(text, &normalized_);
    size = Take(normalized_);
  }
  size_ = HWY_DYNAMIC_DISPATCH(FoldAndSplit)(
      reinterpret_cast<uint8_t*>(folded_.data()), size, keep_punctuation,
      starts_.data(), ends_.data());
}

}  // namespace tamis
#endif  // HWY_ONCE
