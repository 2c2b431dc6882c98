// A snapshot is the State at one point of the log, laid out so that mapping it
// is loading it. It is only a cache: one that is missing, damaged or of another
// version is ignored, and the log is read from its start.

#ifndef TAMIS_STORE_SNAPSHOT_H_
#define TAMIS_STORE_SNAPSHOT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "store/log.h"
#include "store/state.h"
#include "util/file.h"
#include "util/mapping.h"

namespace tamis {

// `place` gives the offset in the log of each entry of the ledger.
void WriteSnapshot(const State& state, const LogPoint& point,
                   const std::function<uint64_t(uint32_t)>& place,
                   NewFile* file);

struct Snapshot {
  Mapping memory;  // `state` refers to it, and to the log.
  std::unique_ptr<State> state;
  LogPoint point;
};

// Fails with kAborted if the snapshot is of another generation of the log.
// A `private_copy` is safe from whatever later happens to the file.
absl::StatusOr<Snapshot> ReadSnapshot(const std::string& path, Log* log,
                                      bool private_copy);

}  // namespace tamis

#endif  // TAMIS_STORE_SNAPSHOT_H_
