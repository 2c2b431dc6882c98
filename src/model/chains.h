#ifndef TAMIS_MODEL_CHAINS_H_
#define TAMIS_MODEL_CHAINS_H_

#include <cstdint>

#include "model/key_index.h"
#include "util/array.h"

namespace tamis {

// A list of plain values for each 64-bit key. Values are added but never
// removed, and it can be used where it lies in a mapped file. Const methods are
// thread-safe.
template <typename Value>
class Chains {
 public:
  size_t size() const { return links_.size(); }
  size_t bytes() const { return heads_.bytes() + links_.values().size_bytes(); }
  KeyIndex* index() { return &heads_; }

  void Add(uint64_t key, const Value& value) {
    const uint32_t short_key = ShortKey(key);
    uint32_t* head = nullptr;
    heads_.Open({&short_key, 1}, &head);
    const size_t place = links_.Extend(1);
    links_.mutable_data()[place] = {key, *head, value};
    *head = static_cast<uint32_t>(place + 1);
  }

  // Calls visit(place, value) for each value of `key`, the latest first, until
  // it returns false.
  template <typename Visit>
  void ForEach(uint64_t key, Visit visit) const {
    const uint32_t short_key = ShortKey(key);
    uint32_t head = 0;
    heads_.Find({&short_key, 1}, &head);
    for (uint64_t next = head; next != 0; next = links_[next - 1].older) {
      const Link& link = links_[next - 1];
      if (link.key == key && !visit(next - 1, link.value)) return;
    }
  }

  // These three take a place below size().
  uint64_t KeyAt(size_t place) const { return links_[place].key; }
  const Value& At(size_t place) const { return links_[place].value; }
  Value& At(size_t place) { return links_.mutable_data()[place].value; }

  void Save(Encoder* out) const {
    heads_.Save(out);
    out->PutArray(links_.values());
  }
  // The decoder's bytes must outlive the chains.
  void Load(Decoder* in) {
    heads_.Load(in);
    links_ = Array<Link>(in);
  }

 private:
  struct Link {
    uint64_t key;
    uint64_t older;  // One more than its place, or 0.
    Value value;
  };

  static uint32_t ShortKey(uint64_t key) {
    return static_cast<uint32_t>(key >> 32) | 1;
  }

  KeyIndex heads_;
  Array<Link> links_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_CHAINS_H_
