#include "model/static_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/static_index.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {

constexpr size_t kStretch = 512;

// Each step has a loop of its own. So the compiler turns the arithmetic into
// vector instructions, and the CPU has many loads under way at once.
void FindStretch(const StaticIndex::Layout& table, const uint32_t* keys,
                 size_t size, uint32_t* values) {
  constexpr size_t kBlock = 16;
  const StaticIndex::Layout layout = table;
  const auto for_each = [size](auto step) HWY_ATTR {
    for (size_t first = 0; first < size; first += kBlock) {
      for (size_t i = 0; i < kBlock; ++i) step(first + i);
    }
  };
  std::array<uint32_t, kStretch> padded;
  std::array<uint32_t, kStretch> places;
  std::array<uint64_t, kStretch> found;
  std::fill_n(&padded[(size - 1) / kBlock * kBlock], kBlock, 0);
  std::copy_n(keys, size, padded.begin());
  for_each([&](size_t i) HWY_ATTR { places[i] = layout.GroupOf(padded[i]); });
  for_each([&](size_t i) HWY_ATTR { places[i] = layout.steering[places[i]]; });
  for_each([&](size_t i)
               HWY_ATTR { places[i] = layout.SlotOf(padded[i], places[i]); });
  for_each([&](size_t i) HWY_ATTR {
    found[i] = std::bit_cast<uint64_t>(layout.slots[places[i]]);
  });
  for_each([&](size_t i) HWY_ATTR {
    places[i] =
        static_cast<uint32_t>(found[i]) == padded[i] ? found[i] >> 32 : 0;
  });
  std::copy_n(places.begin(), size, values);
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {
namespace {

constexpr size_t kKeysPerGroup = 2;

}  // namespace

HWY_EXPORT(FindStretch);

inline StaticIndex::Layout StaticIndex::layout() const {
  return {static_cast<uint32_t>(multiplier_),
          static_cast<uint32_t>(steering_.size()),
          static_cast<uint32_t>(slots_.size()), &steering_[0], &slots_[0]};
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
  const Layout table = layout();
  std::vector<uint32_t> starts(steering_.size() + 2);
  for (const Slot& item : items) ++starts[table.GroupOf(item.key) + 2];
  const uint32_t largest = std::ranges::max(starts);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Slot> grouped(items.size());
  for (const Slot& item : items)
    grouped[starts[table.GroupOf(item.key) + 1]++] = item;
  // The largest groups go first, while there is most room.
  std::vector<std::vector<uint32_t>> by_size(largest + 1);
  for (uint32_t group = 0; group < steering_.size(); ++group) {
    by_size[starts[group + 1] - starts[group]].push_back(group);
  }

  std::vector<uint8_t> taken(slots_.size());
  const auto fits = [&](std::span<const Slot> keys, uint32_t steering) {
    uint8_t clash = 0;
    for (const Slot& item : keys)
      clash |= taken[table.SlotOf(item.key, steering)];
    if (clash != 0) return false;
    for (const Slot& item : keys)
      clash |= taken[table.SlotOf(item.key, steering)]++;
    if (clash == 0) return true;
    for (const Slot& item : keys) taken[table.SlotOf(item.key, steering)] = 0;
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
    slots[table.SlotOf(item.key, steerings[table.GroupOf(item.key)])] = item;
  }
  return true;
}

void StaticIndex::Find(std::span<const uint32_t> keys, uint32_t* values) const {
  using HWY_NAMESPACE::kStretch;
  for (size_t first = 0; first < keys.size(); first += kStretch) {
    HWY_DYNAMIC_DISPATCH(FindStretch)
    (layout(), &keys[first], std::min(kStretch, keys.size() - first),
     values + first);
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
#endif  // HWY_ONCE
