// What the fuzzers share. run.py gives each its seeds and its dictionary.

#ifndef TAMIS_TESTS_FUZZ_FUZZING_H_
#define TAMIS_TESTS_FUZZ_FUZZING_H_

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tamis {

// Each fuzzer defines this.
void Fuzz(std::string_view input);

inline void Require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "It is not true that {}\n", claim);
  std::abort();
}

inline void Require(const absl::Status& status) {
  Require(status.ok(), "this worked: " + status.ToString());
}

// A folder that lasts as long as the process.
inline const std::string& Scratch() {
  static const struct Folder {
    Folder() { Require(mkdtemp(path.data()) != nullptr, "TMPDIR is usable"); }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::string path = std::filesystem::temp_directory_path() / "tamis-XXXXXX";
  } kFolder;
  return kFolder.path;
}

// Writes a file under Scratch(), and returns its path.
inline std::string Put(std::string_view name, std::string_view bytes) {
  const auto path = std::filesystem::path(Scratch()) / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// `bytes` after `edits`, of which each three are a place and a new byte.
inline std::string Edited(std::string bytes, std::string_view edits) {
  for (; edits.size() >= 3 && !bytes.empty(); edits.remove_prefix(3)) {
    const size_t place =
        static_cast<uint8_t>(edits[0]) + 256U * static_cast<uint8_t>(edits[1]);
    bytes[place % bytes.size()] = edits[2];
  }
  return bytes;
}

}  // namespace tamis

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one source file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tamis::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}

#endif  // TAMIS_TESTS_FUZZ_FUZZING_H_
