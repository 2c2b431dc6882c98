// The log: a header and a run of records, in one file. It is the truth about a
// model, and also the format of an export.
//
// The header says how long the log is, and is the commit point: records are
// synced before it is rewritten. So whatever lies past that length was never
// acknowledged, anything wrong before it is damage, and readers need no lock.

#ifndef TAMIS_STORE_LOG_H_
#define TAMIS_STORE_LOG_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "store/record.h"
#include "store/state.h"
#include "util/file.h"
#include "util/mapping.h"

namespace tamis {

// Whether the file starts as a log or an export does, whole or not.
bool IsLogFile(const std::string& path);

// A place between two records of one log.
struct LogPoint {
  bool operator==(const LogPoint&) const = default;
  void Pass(const Record& record);

  uint64_t generation = 0;  // New each time the log is rewritten.
  uint64_t offset = 0;
  uint64_t chain = 0;  // A hash of the checksums of all records before it.
};

// Reads a log and appends to it. Its records stay mapped for as long as it
// lives. Not thread-safe.
class Log {
 public:
  static constexpr uint64_t kHeaderBytes = 48;

  static absl::StatusOr<Log> Open(const std::string& path);

  const std::string& path() const { return file_.path(); }
  const LogPoint& end() const { return end_; }
  const LogPoint& cursor() const { return cursor_; }

  // Moves to a point that a snapshot of this log was taken at.
  void Seek(const LogPoint& point) { cursor_ = point; }

  // Looks for new records. Returns false if another file has taken this one's
  // place, or it has gone back on records already read.
  absl::StatusOr<bool> Poll();

  // The record at the cursor, if it is not at the end.
  absl::StatusOr<std::optional<Record>> Next();

  // Checks every record.
  absl::Status Verify() const;

  // Makes the records durable, all or none. Next() then reads them. A log of
  // an older format becomes one of this format.
  // REQUIRES: the caller holds the model's lock, and has polled since taking
  // it.
  absl::Status Append(std::span<const Record> records);

  Record At(uint64_t offset) const {
    return Record(mappings_.back().data() + offset);
  }
  uint64_t OffsetOf(const Record& record) const;

  // Takes the pages that have been read out of this process's memory.
  void ReleasePages() const;

 private:
  absl::Status ReadEnd();
  absl::StatusOr<Record> ReadAt(LogPoint* point) const;

  File file_;
  File writer_;
  uint64_t inode_ = 0;
  uint64_t version_ = 0;
  std::vector<Mapping> mappings_;  // Each is longer than the one before.
  LogPoint end_;
  LogPoint cursor_;
};

// Writes a new log, which takes the place of any at `path` when it is
// published.
class LogWriter {
 public:
  LogWriter(const std::string& path, NewFile::Owner owner);

  // Writes the options and kept lessons of `state` as the base, and returns the
  // offset of each of its entries. Fails if a lesson is damaged.
  absl::StatusOr<std::vector<uint64_t>> WriteBase(const State& state);

  void Write(const Record& record);
  const LogPoint& end() const { return end_; }

  // Syncs what has been written, so that Publish() is quick.
  absl::Status Sync() { return file_.Flush(/*sync=*/true); }
  absl::Status Publish();

 private:
  void Write(RecordType type, std::string_view payload);

  NewFile file_;
  LogPoint end_;
};

}  // namespace tamis

#endif  // TAMIS_STORE_LOG_H_
