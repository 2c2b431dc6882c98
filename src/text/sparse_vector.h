#ifndef TAMIS_TEXT_SPARSE_VECTOR_H_
#define TAMIS_TEXT_SPARSE_VECTOR_H_

#include <cstdint>
#include <span>

#include "text/field.h"

namespace tamis {

// The distinct hashed features of a document, in memory that it does not own.
// No key is 0. In mail, a key's lowest bit is its section.
struct SparseVector {
  std::span<const uint32_t> section(int s) const {
    return s == kBody ? keys.first(body_size) : keys.subspan(body_size);
  }

  std::span<const uint32_t> keys;    // Those of the body come first.
  std::span<const uint32_t> counts;  // One for each key, or empty if all are 1.
  size_t body_size = 0;
};

}  // namespace tamis

#endif  // TAMIS_TEXT_SPARSE_VECTOR_H_
