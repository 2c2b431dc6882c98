#ifndef TAMIS_TEXT_KEY_COLLECTOR_H_
#define TAMIS_TEXT_KEY_COLLECTOR_H_

#include <cstdint>
#include <span>
#include <vector>

#include "text/sparse_vector.h"

namespace tamis {

// Cuts a document's hashes to keys, and counts how often each key occurs. Keys
// stay in the order in which they first occur. Buffers are reused from one
// document to the next. Not thread-safe.
class KeyCollector {
 public:
  // A key is the top `bits` of its hash. With `sections`, its lowest bit is
  // then replaced by the section.
  void Start(int bits, bool sections);

  // REQUIRES: each section is added once, and the body first. There is room to
  // read kMaxLanes more hashes.
  void Add(std::span<const uint64_t> hashes, Section section);

  // Whether one of the hashes just added was the first with its key.
  bool IsFirst(size_t hash) const { return occurrences_[hash] > 0; }

  // It has both `counts` and `repeats`, and is valid until the next call.
  SparseVector vector() const;

 private:
  int bits_ = 32;
  bool sections_ = false;

  std::vector<uint32_t> keys_, counts_;
  std::vector<Repeat> repeats_;
  size_t size_ = 0, body_size_ = 0, repeat_count_ = 0;

  // For each of the hashes just added: how often its key occurs, or 0 if it is
  // not the first.
  std::vector<uint32_t> occurrences_;
  std::vector<uint32_t> scratch_;
};

}  // namespace tamis

#endif  // TAMIS_TEXT_KEY_COLLECTOR_H_
