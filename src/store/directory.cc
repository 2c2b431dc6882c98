#include "store/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "store/weights_file.h"
#include "util/status.h"

namespace tamis {
namespace {

namespace fs = std::filesystem;

std::string LockPath(const std::string& directory) {
  return directory + "/lock";
}

bool IsThere(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

bool HasModel(const std::string& directory) {
  return IsThere(LogPath(directory)) || IsThere(SnapshotPath(directory));
}

std::vector<std::string> FileNames(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator file(directory, error), end; file != end;
       file.increment(error)) {
    names.push_back(file->path().filename());
  }
  return names;
}

void RemoveLaterSnapshots(const std::string& directory) {
  for (const auto kind : {SnapshotFile::kUpdate, SnapshotFile::kScoring}) {
    unlink(SnapshotPath(directory, kind).c_str());
  }
}

// Under the directory's lock, so that two processes cannot each make their own.
absl::Status CreateIfMissing(const std::string& path, std::string_view bytes) {
  if (IsThere(path)) return absl::OkStatus();
  TAMIS_ASSIGN_OR_RETURN(const File lock,
                         File::Lock(ParentDirectory(path), LOCK_EX));
  if (IsThere(path)) return absl::OkStatus();
  NewFile file(path, NewFile::Owner::kDirectory);
  file.Append(bytes);
  return file.Publish(/*durable=*/!bytes.empty());
}

absl::Status CreateToken(const std::string& directory) {
  std::array<char, 24> secret{};
  if (getentropy(secret.data(), secret.size()) != 0) {
    return SystemError("make", "a token");
  }
  return CreateIfMissing(
      TokenPath(directory),
      absl::BytesToHexString({secret.data(), secret.size()}) + "\n");
}

// What root makes in a service's own folder has to be the service's, or it
// could not read it. Returns false if `path` is there already.
absl::StatusOr<bool> MakeLikeParent(const fs::path& path, mode_t mode) {
  if (IsThere(path)) return false;
  const std::string parent = ParentDirectory(path);
  if (parent != path)
    TAMIS_RETURN_IF_ERROR(MakeLikeParent(parent, ACCESSPERMS).status());
  if (mkdir(path.c_str(), mode) != 0) {
    if (errno == EEXIST) return false;
    return SystemError("create", path.string());
  }
  if (struct stat above{};
      geteuid() == 0 && stat(parent.c_str(), &above) == 0 &&
      above.st_uid != 0 && (above.st_mode & S_IWOTH) == 0 &&
      lchown(path.c_str(), above.st_uid, above.st_gid) != 0) {
    return SystemError("set the owner of", path.string());
  }
  TAMIS_RETURN_IF_ERROR(SyncDirectory(parent));
  return true;
}

absl::Status MakeDirectory(const std::string& directory) {
  TAMIS_ASSIGN_OR_RETURN(
      const bool made,
      MakeLikeParent((fs::path(directory) / "").parent_path(), S_IRWXU));
  if (made) return absl::OkStatus();
  if (HasModel(directory)) return absl::OkStatus();
  std::error_code error;
  const bool usable =
      fs::is_directory(directory, error) &&
      std::ranges::all_of(FileNames(directory), [](const std::string& name) {
        return name == "lock" || name == "token" || name == "traffic" ||
               name == "sent" || name == "lost+found" ||
               name.ends_with(NewFile::kSuffix);
      });
  if (!usable && !HasModel(directory)) {
    return BadUsage(
        "{} is not a Tamis model; name a new or empty directory for one",
        directory);
  }
  if (chmod(directory.c_str(), S_IRWXU) != 0) {
    return SystemError("protect", directory);
  }
  return absl::OkStatus();
}

absl::StatusOr<Log> OpenLog(const std::string& directory) {
  absl::StatusOr<Log> log = Log::Open(LogPath(directory));
  if (!absl::IsNotFound(log.status())) return log;
  if (IsThere(SnapshotPath(directory)) && !IsThere(LogPath(directory))) {
    return Damaged("it is missing");
  }
  return WithRemedy("create", Missing("there is no model in {}", directory));
}

}  // namespace

std::string LogPath(const std::string& directory) { return directory + "/log"; }

std::string TokenPath(const std::string& directory) {
  return directory + "/token";
}

absl::StatusOr<std::unique_ptr<Replica>> Replica::Load(
    const std::string& directory, const Options& options) {
  auto replica = std::make_unique<Replica>();
  TAMIS_ASSIGN_OR_RETURN(replica->log, OpenLog(directory));
  if (options.use_snapshot) {
    const auto read = [&] {
      return Snapshot::Read(directory, &replica->log, options.snapshot,
                            replica->state.get());
    };
    absl::StatusOr<Snapshot> snapshot = read();
    if (absl::IsAborted(snapshot.status()) && !options.locked) {
      // Both files are being replaced; look again when that is over.
      TAMIS_ASSIGN_OR_RETURN(const File lock,
                             File::Lock(directory, LOCK_SH, options.patience));
      TAMIS_ASSIGN_OR_RETURN(replica->log, OpenLog(directory));
      snapshot = read();
    }
    if (snapshot.ok()) {
      replica->log.Seek(snapshot->point);
      replica->snapshot = *std::move(snapshot);
      if (options.to_replay) replica->state->AwaitReplay();
    } else {
      replica->state = std::make_unique<State>();
    }
  }
  const absl::Status status = replica->Advance(options.stop_at_request);
  if (absl::IsDataLoss(status) && replica->snapshot.exists()) {
    // The snapshot may be of records that were taken back and overwritten.
    Options from_log = options;
    from_log.use_snapshot = false;
    return Load(directory, from_log);
  }
  TAMIS_RETURN_IF_ERROR(status);
  return replica;
}

absl::StatusOr<std::unique_ptr<Replica>> Replica::LoadFile(
    const std::string& file) {
  if (IsWeightsFile(file)) {
    return BadData("{} holds only weights, and no lessons", file);
  }
  auto replica = std::make_unique<Replica>();
  absl::StatusOr<Log> log = Log::Open(file);
  absl::Status status = log.status();
  if (log.ok()) {
    replica->log = *std::move(log);
    status = replica->Advance();
  }
  if (absl::IsDataLoss(status)) {
    return Damaged("{} is not a whole Tamis export: {}", file, Message(status));
  }
  TAMIS_RETURN_IF_ERROR(status);
  return replica;
}

absl::Status Replica::ApplyNext() {
  TAMIS_ASSIGN_OR_RETURN(const std::optional<Record> record, log.Next());
  return state->Apply(*record);
}

absl::Status Replica::Advance(bool stop_at_request) {
  while (log.cursor().offset < log.end().offset &&
         !(stop_at_request && state->replay_requested())) {
    TAMIS_RETURN_IF_ERROR(ApplyNext());
  }
  if (!state->has_base()) return Damaged("it has no base record");
  state->Prepare();
  return absl::OkStatus();
}

absl::Status BlameLog(const std::string& directory,
                      const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return WithRemedy(
      "salvage",
      Damaged("{} is damaged: {}. Import a backup, or salvage what is readable",
              LogPath(directory), Message(status)));
}

absl::StatusOr<File> LockForMaintenance(const std::string& directory,
                                        File::Patience patience) {
  TAMIS_RETURN_IF_ERROR(CreateIfMissing(LockPath(directory), ""));
  TAMIS_ASSIGN_OR_RETURN(
      File lock,
      File::Lock(LockPath(directory),
                 LOCK_EX | (patience.count() == 0 ? LOCK_NB : 0), patience));
  for (const std::string& name : FileNames(directory)) {
    if (name.ends_with(NewFile::kSuffix) &&
        (name.starts_with("log.") || name.starts_with("snapshot"))) {
      unlink((fs::path(directory) / name).c_str());
    }
  }
  return lock;
}

absl::Status SaveSnapshot(const std::string& directory, SnapshotFile kind,
                          Replica* replica) {
  if (!replica->snapshot.exists() || !IsThere(SnapshotPath(directory))) {
    kind = SnapshotFile::kWhole;
    RemoveLaterSnapshots(directory);
  }
  NewFile file(SnapshotPath(directory, kind), NewFile::Owner::kDirectory,
               SnapshotPath(directory));
  const State& state = *replica->state;
  const auto place = [&](uint32_t entry) {
    return replica->log.OffsetOf(state.ledger().entries()[entry].record);
  };
  const LogPoint saved = replica->snapshot.point;
  replica->snapshot.Write(kind, state, replica->log.cursor(), place, &file);
  absl::Status status = file.Publish(/*durable=*/false);
  if (!status.ok()) replica->snapshot.point = saved;
  return status;
}

absl::Status ReplaceLog(const std::string& directory, const State& state,
                        Log* previous, const ReplaceOptions& options) {
  LogWriter log(LogPath(directory), NewFile::Owner::kDirectory);
  TAMIS_ASSIGN_OR_RETURN(const std::vector<uint64_t> offsets,
                         log.WriteBase(state));
  NewFile snapshot(SnapshotPath(directory), NewFile::Owner::kDirectory);
  Snapshot().Write(
      SnapshotFile::kWhole, state, log.end(),
      [&](uint32_t entry) { return offsets[entry]; }, &snapshot);
  TAMIS_RETURN_IF_ERROR(snapshot.Flush(/*sync=*/false));

  const auto carry_over = [&]() -> absl::Status {
    if (previous == nullptr) return absl::OkStatus();
    TAMIS_ASSIGN_OR_RETURN(const bool same_log, previous->Poll());
    if (!same_log) return Unavailable("the log changed during a replay");
    while (true) {
      TAMIS_ASSIGN_OR_RETURN(const auto record, previous->Next());
      if (!record) return absl::OkStatus();
      if (options.conflicts && options.conflicts(*record)) {
        return absl::AbortedError("another change came first");
      }
      log.Write(*record);
    }
  };
  // Most of it is done before other writers have to wait.
  TAMIS_RETURN_IF_ERROR(carry_over());
  TAMIS_RETURN_IF_ERROR(log.Sync());
  TAMIS_ASSIGN_OR_RETURN(const File lock,
                         File::Lock(directory, LOCK_EX, options.patience));
  if (options.stop.stop_requested()) {
    return absl::CancelledError("the replay was stopped");
  }
  TAMIS_RETURN_IF_ERROR(carry_over());
  // The log goes first, since a snapshot alone looks like a lost log. If the
  // snapshot then fails, the next reader makes another; the old one still has
  // to go, with its counts of forgotten lessons.
  TAMIS_RETURN_IF_ERROR(log.Publish());
  RemoveLaterSnapshots(directory);
  if (!snapshot.Publish(/*durable=*/false).ok()) {
    unlink(SnapshotPath(directory).c_str());
  }
  return absl::OkStatus();
}

absl::Status InstallModel(const std::string& directory, const State& state,
                          bool replace) {
  TAMIS_RETURN_IF_ERROR(MakeDirectory(directory));
  const auto check = [&] {
    return replace || !HasModel(directory)
               ? absl::OkStatus()
               : Exists("there is already a model in {}", directory);
  };
  TAMIS_RETURN_IF_ERROR(check());
  TAMIS_ASSIGN_OR_RETURN(const File lock, LockForMaintenance(directory));
  TAMIS_RETURN_IF_ERROR(check());
  TAMIS_RETURN_IF_ERROR(CreateToken(directory));
  return ReplaceLog(directory, state, nullptr);
}

absl::Status ExportState(const State& state, const std::string& file) {
  LogWriter log(file, NewFile::Owner::kCaller);
  TAMIS_RETURN_IF_ERROR(log.WriteBase(state).status());
  return log.Publish();
}

}  // namespace tamis
