#include "model/key_index.h"

#include <algorithm>
#include <bit>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tamis {
namespace {

// Keys for each bucket of eight. Fuller buckets overflow, which costs a second
// cache line and a mispredicted branch.
constexpr double kPlannedLoad = 4.6;
constexpr double kMaxLoad = 5.6;

// A bucket is asked for this many keys before it is read.
constexpr size_t kLookAhead = 48;
constexpr size_t kStretch = 2048;

uint32_t Home(uint32_t key, uint32_t buckets) {
  return static_cast<uint32_t>(uint64_t{key * 0x9e3779b1U} * buckets >> 32);
}

// A bit for each slot whose key is `key`.
unsigned Matches(const std::array<uint32_t, 8>& keys, uint32_t key) {
#ifdef __SSE2__
  const auto* halves = reinterpret_cast<const __m128i*>(keys.data());
  const __m128i wanted = _mm_set1_epi32(static_cast<int>(key));
  const __m128i equal = _mm_packs_epi32(_mm_cmpeq_epi32(halves[0], wanted),
                                        _mm_cmpeq_epi32(halves[1], wanted));
  return static_cast<unsigned>(
      _mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128())));
#else
  unsigned matches = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    matches |= static_cast<unsigned>(keys[i] == key) << i;
  }
  return matches;
#endif
}

// Takes each key through the buckets from its home on, until settle(i, bucket)
// returns true. The few keys that have to go on do so together, in rounds. So
// there is hardly a branch to mispredict, and every bucket is asked for first.
template <typename Bucket, typename Settle>
void ProbeAll(std::span<Bucket> buckets, std::span<const uint32_t> keys,
              Settle settle) {
  const auto count = static_cast<uint32_t>(buckets.size());
  std::array<uint32_t, kStretch + kLookAhead> places;
  std::array<uint32_t, kStretch> pending;
  for (size_t first = 0; first < keys.size(); first += kStretch) {
    const size_t size = std::min(kStretch, keys.size() - first);
    for (size_t i = 0; i < size; ++i) places[i] = Home(keys[first + i], count);
    std::fill_n(&places[size], kLookAhead, places[0]);
    for (size_t i = 0; i < std::min(kLookAhead, size); ++i) {
      __builtin_prefetch(&buckets[places[i]]);
    }
    size_t left = 0;
    for (uint32_t i = 0; i < size; ++i) {
      __builtin_prefetch(&buckets[places[i + kLookAhead]]);
      pending[left] = i;
      left += settle(first + i, buckets[places[i]]) ? 0 : 1;
    }
    while (left > 0) {
      const std::span round(pending.data(), std::exchange(left, 0));
      for (const uint32_t i : round) {
        places[i] = places[i] + 1 == count ? 0 : places[i] + 1;
        __builtin_prefetch(&buckets[places[i]]);
      }
      for (const uint32_t i : round) {
        pending[left] = i;
        left += settle(first + i, buckets[places[i]]) ? 0 : 1;
      }
    }
  }
}

}  // namespace

std::optional<KeyIndex> KeyIndex::WithRoomFor(size_t keys) const {
  const auto wanted = static_cast<double>(keys);
  if (wanted <= kMaxLoad * static_cast<double>(buckets_.size())) {
    return std::nullopt;
  }
  KeyIndex larger;
  larger.buckets_ = Array<Bucket>(std::max(
      static_cast<size_t>(wanted / kPlannedLoad) + 1, buckets_.size() / 2 * 3));
  ForEach([&](uint32_t key, uint32_t value) { larger.Insert(key, value); });
  return larger;
}

void KeyIndex::Reserve(size_t keys) {
  if (std::optional<KeyIndex> larger = WithRoomFor(keys)) {
    *this = *std::move(larger);
  }
}

std::optional<KeyIndex> KeyIndex::Grown() const {
  constexpr size_t kLarge = 100000;
  return size_ > kLarge ? WithRoomFor(size_ + size_ / 16) : std::nullopt;
}

void KeyIndex::Prefetch(std::span<const uint32_t> keys) const {
  if (size_ == 0) return;
  for (const uint32_t key : keys.first(std::min(kLookAhead, keys.size()))) {
    __builtin_prefetch(&buckets_[Home(key, buckets_.size())]);
  }
}

void KeyIndex::Find(std::span<const uint32_t> keys, uint32_t* values) const {
  if (size_ == 0) return;
  ProbeAll(buckets_.values(), keys, [=](size_t i, const Bucket& bucket) {
    const unsigned matches = Matches(bucket.keys, keys[i]);
    const uint32_t found = -static_cast<uint32_t>(matches != 0);
    const uint32_t value =
        bucket.values[std::countr_zero(matches | 1U << (kSlots - 1))];
    values[i] ^= (values[i] ^ value) & found;
    return (matches | static_cast<unsigned>(bucket.keys.back() == 0)) != 0;
  });
}

void KeyIndex::Open(std::span<const uint32_t> keys, uint32_t** places) {
  Reserve(size_ + keys.size());
  size_t size = size_;
  ProbeAll(std::span(buckets_.mutable_data(), buckets_.size()), keys,
           [&](size_t i, Bucket& bucket) {
             const unsigned usable =
                 Matches(bucket.keys, keys[i]) | Matches(bucket.keys, 0);
             const int slot = std::countr_zero(usable | 1U << (kSlots - 1));
             const auto fresh = static_cast<uint32_t>(bucket.keys[slot] == 0);
             bucket.keys[slot] |= keys[i] & -fresh;
             size += fresh;
             places[i] = &bucket.values[slot];
             return usable != 0;
           });
  size_ = size;
}

void KeyIndex::Insert(uint32_t key, uint32_t value) {
  Bucket* const buckets = buckets_.mutable_data();
  size_t b = Home(key, buckets_.size());
  while (buckets[b].keys.back() != 0) {
    if (++b == buckets_.size()) b = 0;
  }
  const int slot = std::countr_zero(Matches(buckets[b].keys, 0));
  buckets[b].keys[slot] = key;
  buckets[b].values[slot] = value;
  ++size_;
}

void KeyIndex::Save(Encoder* out) const {
  out->Put(uint64_t{size_});
  out->PutArray(buckets_.values());
}

void KeyIndex::Load(Decoder* in) {
  size_ = in->Get<uint64_t>();
  buckets_ = Array<Bucket>(in);
}

}  // namespace tamis
