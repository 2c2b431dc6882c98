#ifndef TAMIS_UTIL_BUFFER_H_
#define TAMIS_UTIL_BUFFER_H_

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace tamis {

// The most 32-bit words that one vector instruction takes. A loop of those may
// go this far past the end of its values, so their buffer needs the room.
inline constexpr size_t kMaxLanes = 16;

// For a buffer that is reused, and so never shrinks.
template <typename T>
void GrowTo(size_t size, std::vector<T>* buffer) {
  if (buffer->size() < size) buffer->resize(size + size / 4);
}

// Asks for the memory of the first values. The hardware foresees the rest.
template <typename Values>
void PrefetchBytes(const Values& values) {
  constexpr size_t kLine = 64;
  constexpr size_t kMostBytes = 2048;
  const auto bytes = std::as_bytes(std::span(values));
  for (size_t at = 0; at < std::min(bytes.size(), kMostBytes); at += kLine) {
    __builtin_prefetch(&bytes[at]);
  }
}

}  // namespace tamis

#endif  // TAMIS_UTIL_BUFFER_H_
