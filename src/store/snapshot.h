// A snapshot is the State at one point of the log, laid out so that mapping it
// is loading it. It is only a cache: one that is missing, damaged or of another
// version is ignored, and the log is read from its start.
//
// Most of it stays the same from one replay to the next. So a later point needs
// only an *update*: a small file with the part that changes.

#ifndef TAMIS_STORE_SNAPSHOT_H_
#define TAMIS_STORE_SNAPSHOT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "store/log.h"
#include "store/sealed_part.h"
#include "store/state.h"
#include "util/file.h"
#include "util/mapping.h"

namespace tamis {

// The memory that a loaded state refers to, and where it came from.
struct Snapshot {
  // Fails if the counts are damaged. Scoring never reads them, so a process
  // that only scores need not call this.
  absl::Status CheckCounts();

  Mapping fitted, changing, counts;
  std::optional<SealedPart> unchecked_counts;
  uint64_t fitted_checksum = 0;
  uint64_t changing_bytes = 0;
  LogPoint point;  // Its offset is 0 if there is no snapshot.
};

// `place` gives the offset in the log of each entry of the ledger. Given the
// snapshot that the state was loaded from, it writes an update of that.
void WriteSnapshot(const State& state, const LogPoint& point,
                   const std::function<uint64_t(uint32_t)>& place,
                   const Snapshot* updated, NewFile* file);

// Loads `*state`, which must be new, with the update if that is usable. Fails
// with kAborted if the snapshot is of another generation of the log. A
// `private_copy` is safe from whatever later happens to the files.
absl::StatusOr<Snapshot> ReadSnapshot(const std::string& path,
                                      const std::string& update_path, Log* log,
                                      bool private_copy, State* state);

}  // namespace tamis

#endif  // TAMIS_STORE_SNAPSHOT_H_
