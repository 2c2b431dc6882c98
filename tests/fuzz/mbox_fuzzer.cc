// A mailbox splits into the same messages however its bytes arrive.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "fuzz/read_bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto read = [bytes](size_t chunk) {
    return tamis::ReadBytes(bytes, chunk, tamis::Format::kMbox, {});
  };
  const auto same = [](const tamis::Item& a, const tamis::Item& b) {
    return a.content == b.content && a.line == b.line && a.id == b.id;
  };
  const std::vector<tamis::Item> whole = read(size);
  if (!whole.empty() && !std::ranges::equal(whole, read(4), same)) std::abort();
  return 0;
}
