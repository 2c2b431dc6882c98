#ifndef TAMIS_MODEL_STATIC_INDEX_H_
#define TAMIS_MODEL_STATIC_INDEX_H_

#include <cstdint>
#include <span>

#include "util/array.h"
#include "util/coding.h"

namespace tamis {

// A map from features' keys to 32-bit values that never changes, and can be
// used where it lies in a mapped file. It is a perfect hash table: keys fall
// into small groups, and each group has a byte that steers its keys to slots of
// their own. So a look-up is two loads and no branch, at a third of the cost of
// a KeyIndex. Thread-safe.
class StaticIndex {
 public:
  struct Slot {
    uint32_t key, value;
  };

  // Where keys go.
  struct Layout {
    uint32_t GroupOf(uint32_t key) const {
      return uint64_t{key * multiplier} * group_count >> 32;
    }
    uint32_t SlotOf(uint32_t key, uint32_t steer) const {
      return uint64_t{(key ^ steer * 0x85ebca6bU) * 0xc2b2ae35U} * slot_count >>
             32;
    }

    uint32_t multiplier, group_count, slot_count;
    const uint8_t* steering;
    const Slot* slots;
  };

  // REQUIRES: the keys are distinct, and none is 0.
  explicit StaticIndex(std::span<const Slot> items = {});

  size_t bytes() const {
    return steering_.size() + slots_.values().size_bytes();
  }

  // Sets values[i] to that of keys[i], or to 0.
  void Find(std::span<const uint32_t> keys, uint32_t* values) const;

  void Save(Encoder* out) const;
  // The decoder's bytes must outlive the index.
  void Load(Decoder* in);

 private:
  bool Place(std::span<const Slot> items);
  Layout layout() const;

  uint64_t multiplier_ = 0x9e3779b1;  // Odd, and of 32 bits.
  Array<uint8_t> steering_;           // By group.
  Array<Slot> slots_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_STATIC_INDEX_H_
