#include "model/static_index.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace tamis {
namespace {

constexpr size_t kKeysPerGroup = 2;
constexpr size_t kPrefetchedKeys = 32;

uint32_t Scale(uint32_t hash, size_t size) {
  return static_cast<uint32_t>(uint64_t{hash} * size >> 32);
}

}  // namespace

inline uint32_t StaticIndex::GroupOf(uint32_t key) const {
  return Scale(key * static_cast<uint32_t>(multiplier_), steering_.size());
}

inline uint32_t StaticIndex::SlotOf(uint32_t key, uint32_t steering) const {
  return Scale((key ^ steering * 0x85ebca6bU) * 0xc2b2ae35U, slots_.size());
}

StaticIndex::StaticIndex(std::span<const Slot> items) {
  // A quarter more slots than keys makes failure rare. Then other groups and
  // more slots are tried.
  for (size_t slots = items.size() / 4 * 5 + 8;; slots += slots / 8) {
    steering_ = Array<uint8_t>(items.size() / kKeysPerGroup + 1);
    slots_ = Array<Slot>(slots);
    if (Place(items)) return;
    multiplier_ = static_cast<uint32_t>(multiplier_ * 0x2c1b3c6d);
  }
}

bool StaticIndex::Place(std::span<const Slot> items) {
  std::vector<uint32_t> starts(steering_.size() + 2);
  for (const Slot& item : items) ++starts[GroupOf(item.key) + 2];
  const uint32_t largest = std::ranges::max(starts);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Slot> grouped(items.size());
  for (const Slot& item : items)
    grouped[starts[GroupOf(item.key) + 1]++] = item;
  // The largest groups go first, while there is most room.
  std::vector<std::vector<uint32_t>> by_size(largest + 1);
  for (uint32_t group = 0; group < steering_.size(); ++group) {
    by_size[starts[group + 1] - starts[group]].push_back(group);
  }

  std::vector<uint8_t> taken(slots_.size());
  const auto fits = [&](std::span<const Slot> keys, uint32_t steering) {
    uint8_t clash = 0;
    for (const Slot& item : keys) clash |= taken[SlotOf(item.key, steering)];
    if (clash != 0) return false;
    for (const Slot& item : keys) clash |= taken[SlotOf(item.key, steering)]++;
    if (clash == 0) return true;
    for (const Slot& item : keys) taken[SlotOf(item.key, steering)] = 0;
    return false;  // Two of its own keys met.
  };
  uint8_t* const steerings = steering_.mutable_data();
  for (size_t size = largest; size > 0; --size) {
    for (const uint32_t group : by_size[size]) {
      while (!fits({&grouped[starts[group]], size}, steerings[group])) {
        if (++steerings[group] == 0) return false;
      }
    }
  }
  Slot* const slots = slots_.mutable_data();
  for (const Slot& item : items) {
    slots[SlotOf(item.key, steerings[GroupOf(item.key)])] = item;
  }
  return true;
}

void StaticIndex::Prefetch(std::span<const uint32_t> keys) const {
  for (const uint32_t key :
       keys.first(std::min(kPrefetchedKeys, keys.size()))) {
    __builtin_prefetch(&slots_[SlotOf(key, steering_[GroupOf(key)])]);
  }
}

void StaticIndex::Find(std::span<const uint32_t> keys, uint32_t* values) const {
  constexpr size_t kStretch = 256;  // Their slots stay in the nearest cache.
  std::array<const Slot*, kStretch> found;
  for (size_t first = 0; first < keys.size(); first += kStretch) {
    const size_t size = std::min(kStretch, keys.size() - first);
    for (size_t i = 0; i < size; ++i) {
      const uint32_t key = keys[first + i];
      found[i] = &slots_[SlotOf(key, steering_[GroupOf(key)])];
      __builtin_prefetch(found[i]);
    }
    for (size_t i = 0; i < size; ++i) {
      values[first + i] =
          found[i]->value &
          -static_cast<uint32_t>(found[i]->key == keys[first + i]);
    }
  }
}

void StaticIndex::Save(Encoder* out) const {
  out->Put(multiplier_);
  out->PutArray(steering_.values());
  out->PutArray(slots_.values());
}

void StaticIndex::Load(Decoder* in) {
  multiplier_ = in->Get<uint64_t>();
  steering_ = Array<uint8_t>(in);
  slots_ = Array<Slot>(in);
}

}  // namespace tamis
