#ifndef TAMIS_UTIL_MAPPING_H_
#define TAMIS_UTIL_MAPPING_H_

#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tamis {

// Owns a range of mapped memory.
class Mapping {
 public:
  // Zeros that start on a cache line, on huge pages where they are many and the
  // system has those. Like `new`, it throws std::bad_alloc.
  static Mapping Anonymous(size_t size);

  // The start of an open file, which may be shorter than `size` for now.
  static absl::StatusOr<Mapping> OfFile(int fd, size_t size, bool writable);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept { Swap(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~Mapping();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_}; }

  // Gets all of its pages now. That is quicker than one by one, above all for
  // those that would be read before they are written.
  void Populate() const;

  // Appends zeros to anonymous memory, which may move. Much of it moves without
  // being copied.
  void Grow(size_t size);

  // Returns a file's pages to the page cache. They are read again on use.
  void Release() const;

 private:
  Mapping(void* data, size_t size, bool on_heap = false)
      : data_(static_cast<char*>(data)), size_(size), on_heap_(on_heap) {}

  void Swap(Mapping& other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(on_heap_, other.on_heap_);
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  bool on_heap_ = false;
};

}  // namespace tamis

#endif  // TAMIS_UTIL_MAPPING_H_
