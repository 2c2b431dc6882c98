// A model's directory, and the work on it that needs no open store.
//
// Two flock(2) locks order the writers. The one on the directory is held for a
// moment, to append to the log or replace it. The one on the file `lock` is
// held for the whole of a replay or snapshot, and is taken first.

#ifndef TAMIS_STORE_DIRECTORY_H_
#define TAMIS_STORE_DIRECTORY_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "store/log.h"
#include "store/snapshot.h"
#include "store/state.h"
#include "util/file.h"

namespace tamis {

std::string LogPath(const std::string& directory);
std::string TokenPath(const std::string& directory);

// A log and the state at its cursor.
struct Replica {
  struct Options {
    bool use_snapshot = true;
    Snapshot::Options snapshot;
    bool locked = false;           // The caller has the directory's lock.
    bool stop_at_request = false;  // Go no further than a request to replay.
    bool to_replay = false;        // Leave the model behind, as in State.
    File::Patience patience = File::kForever;
  };

  static absl::StatusOr<std::unique_ptr<Replica>> Load(
      const std::string& directory, const Options& options);

  // Reads an export, checking all of it.
  static absl::StatusOr<std::unique_ptr<Replica>> LoadFile(
      const std::string& file);

  // Applies the record at the log's cursor. REQUIRES: there is one.
  absl::Status ApplyNext();

  // Applies the records up to the log's end.
  absl::Status Advance(bool stop_at_request = false);

  Log log;
  Snapshot snapshot;
  std::unique_ptr<State> state = std::make_unique<State>();
};

// `status`, naming the file and the remedy if it says that the log is damaged.
absl::Status BlameLog(const std::string& directory, const absl::Status& status);

// Takes the long lock, and sweeps up after earlier holders. Without any
// patience, it fails with kAborted if the lock is held.
absl::StatusOr<File> LockForMaintenance(
    const std::string& directory, File::Patience patience = File::kForever);

// REQUIRES for both: the caller holds the long lock.
// Without a snapshot to go with, a smaller file is written whole.
absl::Status SaveSnapshot(const std::string& directory, SnapshotFile kind,
                          Replica* replica);
// Makes `state` the base of a new log. If it was made from the `previous` log,
// the events past that one's cursor are carried over.
struct ReplaceOptions {
  File::Patience patience = File::kForever;
  std::stop_token stop;  // It then fails with kCancelled, unless it is done.
  // If an event conflicts with the new base, it fails with kAborted.
  std::function<bool(const Record&)> conflicts;
};
absl::Status ReplaceLog(const std::string& directory, const State& state,
                        Log* previous, const ReplaceOptions& options = {});

// Makes `state` the model in `directory`, which is created if need be. Fails
// with kAlreadyExists if there is one, unless `replace` is set.
absl::Status InstallModel(const std::string& directory, const State& state,
                          bool replace);

// Writes `state` to `file` as a log with nothing but a base.
absl::Status ExportState(const State& state, const std::string& file);

// As Classifier::Salvage().
absl::StatusOr<uint64_t> SalvageModel(const std::string& directory);

}  // namespace tamis

#endif  // TAMIS_STORE_DIRECTORY_H_
