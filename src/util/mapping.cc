#include "util/mapping.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

#include "util/file.h"
#include "util/truncation.h"

namespace tamis {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// A process may have only so many mappings, and each user's layer has tables.
constexpr size_t kMinMappedBytes = size_t{64} << 10;
constexpr std::align_val_t kCacheLine{64};

// The kernel aligns a whole number of huge pages on their boundary.
size_t Extent(size_t size) {
  return size < kHugePage ? size
                          : (size + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

Mapping Mapping::Anonymous(size_t size) {
  if (size < kMinMappedBytes) {
    return {std::memset(operator new(size, kCacheLine), 0, size), size, true};
  }
  void* data = mmap(nullptr, Extent(size), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (size >= kHugePage) madvise(data, Extent(size), MADV_HUGEPAGE);
  return {data, size};
}

absl::StatusOr<Mapping> Mapping::OfFile(int fd, size_t size, bool writable) {
  if (size == 0) return Mapping();
  void* data = mmap(nullptr, Extent(size),
                    PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) return SystemError("map", "a file");
  Mapping mapping(data, size);
  AddMappedFile(mapping.data(), Extent(size));
  return mapping;
}

Mapping::~Mapping() {
  if (on_heap_) {
    operator delete(data_, kCacheLine);
  } else if (data_ != nullptr) {
    RemoveMappedFile(data_);
    munmap(data_, Extent(size_));
  }
}

void Mapping::Grow(size_t size) {
  if (size_ < kMinMappedBytes) {
    Mapping larger = Anonymous(size);
    bytes().copy(larger.data_, size_);
    return Swap(larger);
  }
  void* data = mremap(data_, Extent(size_), Extent(size), MREMAP_MAYMOVE);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (size >= kHugePage) madvise(data, Extent(size), MADV_HUGEPAGE);
  data_ = static_cast<char*>(data);
  size_ = size;
}

void Mapping::Populate() const {
  if (!on_heap_) madvise(data_, size_, MADV_POPULATE_WRITE);
}

void Mapping::Release() const { madvise(data_, size_, MADV_DONTNEED); }

}  // namespace tamis
