#ifndef TAMIS_STORE_SPOOL_H_
#define TAMIS_STORE_SPOOL_H_

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "store/record.h"
#include "util/mapping.h"

namespace tamis {

// Holds records that are not in a log yet, at addresses that never change.
// Not thread-safe.
class Spool {
 public:
  // With a `directory`, what does not fit in `memory_bytes` goes to unnamed
  // files there.
  explicit Spool(std::string directory = {}, size_t memory_bytes = 0)
      : directory_(std::move(directory)), memory_bytes_(memory_bytes) {}

  // Room for a record with a payload of that size.
  absl::StatusOr<char*> Allocate(size_t payload);

  absl::StatusOr<Record> Add(RecordType type, std::string_view payload);

  // Appends records of that type to `*records`. Each is short, since readers
  // wait while one is applied.
  absl::Status AddRemovals(RecordType type, std::span<const Removal> removals,
                           std::vector<Record>* records);

  size_t bytes() const { return bytes_; }

 private:
  std::string directory_;
  size_t memory_bytes_;
  std::vector<std::vector<char>> small_chunks_;
  std::vector<Mapping> chunks_;
  char* next_ = nullptr;
  size_t room_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_STORE_SPOOL_H_
