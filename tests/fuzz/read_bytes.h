// Runs the readers on bytes in memory, for the fuzzers.

#ifndef TAMIS_TESTS_FUZZ_READ_BYTES_H_
#define TAMIS_TESTS_FUZZ_READ_BYTES_H_

#include <algorithm>
#include <string_view>
#include <vector>

#include "input/readers.h"

namespace tamis {

struct Collector final : ItemSink {
  absl::Status Add(Item* item) override {
    items.push_back(*item);
    return absl::OkStatus();
  }

  std::vector<Item> items;
};

// The items in `bytes`, which arrive `chunk` at a time as from a pipe.
inline std::vector<Item> ReadBytes(std::string_view bytes, size_t chunk,
                                   Format format, const InputOptions& options) {
  Collector sink;
  Emitter out(options, &sink);
  out.SetPath("input");
  Stream stream([bytes, chunk](char* buffer, size_t size) mutable {
    const size_t count = bytes.copy(buffer, std::min(size, chunk));
    bytes.remove_prefix(count);
    return count;
  });
  ReadStream(std::move(stream), format, &out).IgnoreError();
  return std::move(sink.items);
}

}  // namespace tamis

#endif  // TAMIS_TESTS_FUZZ_READ_BYTES_H_
