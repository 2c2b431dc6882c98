#include "text/key_collector.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "util/buffer.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/key_collector.cc"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/highway.h>

#include "util/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {

void CutToKeys(const uint64_t* hashes, size_t size, int bits,
               uint32_t kept_bits, uint32_t section, uint32_t* keys) {
  // The compiler turns this loop into vector instructions.
  for (size_t i = 0; i < (size + kMaxLanes - 1) / kMaxLanes * kMaxLanes; ++i) {
    const auto top = static_cast<uint32_t>(hashes[i] >> 32);
    const uint32_t key = (top >> (32 - bits) & kept_bits) | section;
    keys[i] = key == 0 ? 2 : key;
  }
}

// A hash set would mispredict a branch at each collision. Here each key's place
// is written to its slot, from the last to the first, so that the earliest
// stays. The few keys that lose their slot to another go again, with new slots.
void CountOccurrences(const uint32_t* keys, uint32_t size, int slot_bits,
                      uint32_t* scratch, uint32_t* occurrences) {
  uint32_t* const slots = scratch;
  uint32_t* const unsettled = slots + size + kMaxLanes;
  uint32_t* const earliest = unsettled + size + kMaxLanes;
  const int shift = 32 - slot_bits;
  uint32_t multiplier = 0x9e3779b1;
  for (uint32_t i = 0; i < size; i += Lanes()) {
    StoreWords(hn::ShiftRightSame(
                   hn::Mul(LoadWords(keys + i), SameWords(multiplier)), shift),
               slots + i);
    StoreWords(SameWords(1), occurrences + i);
  }
  for (uint32_t i = size; i-- > 0;) earliest[slots[i]] = i;
  size_t left = 0;
  for (uint32_t i = 0; i < size; i += Lanes()) {
    const auto places = CountFrom(i);
    left += AppendIf(
        hn::And(hn::Ne(GatherWords(earliest, LoadWords(slots + i)), places),
                hn::Lt(places, SameWords(size))),
        places, unsettled + left);
  }
  while (left > 0) {
    for (const uint32_t i : std::span(unsettled, std::exchange(left, 0))) {
      const uint32_t first = earliest[keys[i] * multiplier >> shift];
      const uint32_t same = keys[first] == keys[i] ? 1 : 0;
      occurrences[i] -= same;
      occurrences[first] += same;
      unsettled[left] = i;
      left += 1 - same;
    }
    multiplier *= 0x2c1b3c6d;
    for (size_t i = left; i-- > 0;) {
      earliest[keys[unsettled[i]] * multiplier >> shift] = unsettled[i];
    }
  }
  StoreWords(SameWords(0), occurrences + size);
}

// Returns how many keys are left.
size_t DropRepetitions(const uint32_t* occurrences, size_t size, uint32_t* keys,
                       uint32_t* counts) {
  size_t kept = 0;
  for (size_t i = 0; i < size; i += Lanes()) {
    const auto some = LoadWords(occurrences + i);
    const auto first = hn::Ne(some, SameWords(0));
    AppendIf(first, some, counts + kept);
    kept += AppendIf(first, LoadWords(keys + i), keys + kept);
  }
  return kept;
}

// Returns how many there are.
size_t ListRepeats(const uint32_t* counts, uint32_t first, uint32_t last,
                   Repeat* repeats) {
  size_t size = 0;
  for (uint32_t i = first; i < last; i += Lanes()) {
    const auto some = LoadWords(counts + i);
    const auto places = CountFrom(i);
    size += AppendIf(
        hn::And(hn::Gt(some, SameWords(1)), hn::Lt(places, SameWords(last))),
        hn::Or(hn::ShiftLeft<8>(places),
               hn::Min(some, SameWords(Repeat::kMaxCount))),
        reinterpret_cast<uint32_t*>(repeats + size));
  }
  return size;
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(CutToKeys);
HWY_EXPORT(CountOccurrences);
HWY_EXPORT(DropRepetitions);
HWY_EXPORT(ListRepeats);

void KeyCollector::Start(int bits, bool sections) {
  bits_ = bits;
  sections_ = sections;
  size_ = repeat_count_ = 0;
}

void KeyCollector::Add(std::span<const uint64_t> hashes, Section section) {
  const size_t count = hashes.size();
  const size_t room = count + kMaxLanes;
  // Spare slots make collisions rare, but a long text's would leave the cache.
  const size_t slots =
      std::bit_ceil(std::clamp<size_t>(4000, 2 * count, 16 * count) + 2);
  GrowTo(size_ + room, &keys_);
  GrowTo(size_ + room, &counts_);
  GrowTo(repeat_count_ + room, &repeats_);
  GrowTo(room, &occurrences_);
  GrowTo(2 * room + slots, &scratch_);

  const size_t first = size_;
  HWY_DYNAMIC_DISPATCH(CutToKeys)
  (hashes.data(), count, bits_, sections_ ? ~1U : ~0U, section, &keys_[first]);
  HWY_DYNAMIC_DISPATCH(CountOccurrences)
  (&keys_[first], count, std::countr_zero(slots), scratch_.data(),
   occurrences_.data());
  size_ += HWY_DYNAMIC_DISPATCH(DropRepetitions)(
      occurrences_.data(), count, &keys_[first], &counts_[first]);
  repeat_count_ += HWY_DYNAMIC_DISPATCH(ListRepeats)(
      counts_.data(), first, size_, &repeats_[repeat_count_]);
  if (section == kBody) body_size_ = size_;
}

SparseVector KeyCollector::vector() const {
  return {{keys_.data(), size_},
          {counts_.data(), size_},
          {repeats_.data(), repeat_count_},
          body_size_};
}

}  // namespace tamis
#endif  // HWY_ONCE
