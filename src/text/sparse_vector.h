#ifndef TAMIS_TEXT_SPARSE_VECTOR_H_
#define TAMIS_TEXT_SPARSE_VECTOR_H_

#include <cstdint>
#include <span>

#include "text/field.h"

namespace tamis {

// A key that occurs more than once in a document. Part of the stored format.
struct Repeat {
  static constexpr uint32_t kMaxCount = 255;

  uint32_t count : 8;
  uint32_t place : 24;  // Among the keys.
};

// The distinct hashed features of a document, in memory that it does not own.
// No key is 0. In mail, a key's lowest bit is its section.
struct SparseVector {
  // One section's part of `values`, which has a value for each key.
  template <typename T>
  std::span<T> Part(int section, std::span<T> values) const {
    return section == kBody ? values.first(body_size)
                            : values.subspan(body_size);
  }

  std::span<const uint32_t> keys;  // Those of the body come first.
  // How often the keys occur, in one of two forms: exactly, with a count for
  // each key, or briefly. With neither, each occurs once.
  std::span<const uint32_t> counts;
  std::span<const Repeat> repeats;
  size_t body_size = 0;
  bool fine = false;  // It has the finer features that only short texts get.
};

}  // namespace tamis

#endif  // TAMIS_TEXT_SPARSE_VECTOR_H_
