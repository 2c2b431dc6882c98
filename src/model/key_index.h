#ifndef TAMIS_MODEL_KEY_INDEX_H_
#define TAMIS_MODEL_KEY_INDEX_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "util/array.h"
#include "util/coding.h"

namespace tamis {

// A flat hash map from features' keys to 32-bit values. It works on many keys
// at a time, so that their memory can be fetched together, and it can be used
// where it lies in a mapped file. No key is 0, and none is ever removed.
//
// Const methods are thread-safe.
class KeyIndex {
 public:
  size_t size() const { return size_; }
  size_t bytes() const { return buckets_.values().size_bytes(); }

  // Makes room for about this many keys in all.
  void Reserve(size_t keys);

  // A copy with more room, if this index is nearly full, and so large that
  // growing in the middle of a change would keep its readers waiting.
  std::optional<KeyIndex> Grown() const;

  void Prefetch(std::span<const uint32_t> keys) const;

  // Sets values[i] if keys[i] is here, and otherwise leaves it as it is.
  void Find(std::span<const uint32_t> keys, uint32_t* values) const;

  // Points places[i] at the value of keys[i], which is 0 if the key is new.
  // They are valid until the next call.
  void Open(std::span<const uint32_t> keys, uint32_t** places);

  // Calls visit(key, value) for each key. The order is nearly the same in all
  // indexes, so copying from one to another is sequential.
  template <typename Visit>
  void ForEach(Visit visit) const {
    VisitAll(buckets_.values(), visit);
  }
  // Likewise, but `visit` gets a reference and may change the value.
  template <typename Visit>
  void ChangeEach(Visit visit) {
    VisitAll(std::span(buckets_.mutable_data(), buckets_.size()), visit);
  }

  void Save(Encoder* out) const;
  // The decoder's bytes must outlive the index.
  void Load(Decoder* in);

 private:
  static constexpr size_t kSlots = 8;

  // One cache line. Slots fill in order, and key 0 marks a free one. A key
  // whose bucket is full goes to the next.
  struct alignas(64) Bucket {
    std::array<uint32_t, kSlots> keys;
    std::array<uint32_t, kSlots> values;
  };

  // A copy with room for so many keys, unless there is room here.
  std::optional<KeyIndex> WithRoomFor(size_t keys) const;
  // REQUIRES: the key is not here, and there is room for it.
  void Insert(uint32_t key, uint32_t value);

  template <typename Buckets, typename Visit>
  static void VisitAll(Buckets buckets, Visit& visit) {
    for (auto& bucket : buckets) {
      for (size_t i = 0; i < kSlots && bucket.keys[i] != 0; ++i) {
        visit(bucket.keys[i], bucket.values[i]);
      }
    }
  }

  Array<Bucket> buckets_;
  size_t size_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_KEY_INDEX_H_
