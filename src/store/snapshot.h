// A snapshot is the State at one point of the log, laid out so that mapping it
// is loading it. It is only a cache: one that is missing, damaged or of another
// version is ignored, and the log is read from its start.
//
// It has the Parts of model/tables.h. The base stays the same from one replay
// to the next, so a later point needs only a smaller file with the delta.

#ifndef TAMIS_STORE_SNAPSHOT_H_
#define TAMIS_STORE_SNAPSHOT_H_

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "store/log.h"
#include "store/state.h"
#include "util/file.h"
#include "util/mapping.h"

namespace tamis {

enum class SnapshotFile {
  kWhole,
  kUpdate,   // The delta.
  kScoring,  // What scoring reads of the delta.
};

std::string SnapshotPath(const std::string& directory,
                         SnapshotFile file = SnapshotFile::kWhole);

// The memory that a loaded state refers to, and where it came from.
struct Snapshot {
  struct Options {
    // A private copy is safe from whatever later happens to the files.
    bool private_copy = false;
    // If there is nothing newer in the log, leave out what only learning needs.
    bool only_scoring = false;
  };

  // Loads `*state`, which must be new, from the latest files that are usable.
  // Fails with kAborted if they are of another generation of the log.
  static absl::StatusOr<Snapshot> Read(const std::string& directory, Log* log,
                                       const Options& options, State* state);

  // `place` gives the offset in the log of each entry of the ledger. Unless it
  // is written whole, the state must have come from this snapshot, which then
  // moves on to the `later` point.
  void Write(SnapshotFile kind, const State& state, const LogPoint& later,
             const std::function<uint64_t(uint32_t)>& place, NewFile* file);

  bool exists() const { return point.offset > 0; }

  std::array<Mapping, kSavedParts> parts;
  uint64_t base_checksum = 0;
  uint64_t delta_bytes = 0;
  bool only_scoring = false;  // The state must not be changed.
  LogPoint point;
};

}  // namespace tamis

#endif  // TAMIS_STORE_SNAPSHOT_H_
