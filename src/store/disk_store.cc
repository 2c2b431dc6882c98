#include "store/disk_store.h"

#include <malloc.h>
#include <sys/file.h>

#include <ctime>

#include "absl/container/flat_hash_set.h"
#include "store/replay.h"
#include "store/schedule.h"
#include "util/guarded.h"
#include "util/sleep.h"
#include "util/status.h"

namespace tamis {
namespace {

// A log this short is checked at every opening, since that takes no time.
constexpr uint64_t kAlwaysVerifiedBytes = uint64_t{8} << 20;

// Readers get a turn after records have been applied for this long.
constexpr auto kTurn = std::chrono::milliseconds(2);

// A lock that is held for longer without progress is taken to be stuck.
constexpr auto kPatience = std::chrono::seconds(3);

constexpr auto kLockPause = std::chrono::milliseconds(10);
constexpr int kMaxAttempts = 5;
constexpr auto kRetryInterval = std::chrono::seconds(1);
constexpr auto kWriteFailureMemory = std::chrono::seconds(60);

bool NeedsSnapshot(const Replica& replica) {
  if (replica.state->replay_requested()) return false;
  const Snapshot& snapshot = replica.snapshot;
  return !snapshot.exists() ||
         IsSnapshotDue(replica.log.cursor().offset - snapshot.point.offset,
                       snapshot.delta_bytes);
}

// What a process that has just loaded `replica` should save for the next one.
std::optional<SnapshotFile> WorthSaving(const std::string& directory,
                                        const Replica& replica,
                                        bool only_scoring) {
  if (replica.state->replay_requested()) return std::nullopt;
  if (!replica.snapshot.exists()) return SnapshotFile::kWhole;
  if (!only_scoring || replica.snapshot.only_scoring) return std::nullopt;
  struct stat last {};
  stat(SnapshotPath(directory, SnapshotFile::kScoring).c_str(), &last);
  if (!IsScoringSnapshotDue(std::time(nullptr) - last.st_mtime, last.st_size)) {
    return std::nullopt;
  }
  return SnapshotFile::kScoring;
}

// The machines that share a log replay together, when it says so.
bool IsOwnReplayDue(const State& state) {
  return !state.position().shared() && !state.replay_requested() &&
         WhenToReplay(state) != Replay::kNotYet;
}

// The labels that count in a state.
absl::flat_hash_set<std::string_view> LabelsIn(const State& state) {
  absl::flat_hash_set<std::string_view> names;
  for (const Ledger::Label& label : state.ledger().labels()) {
    if (label.counted > 0) names.insert(label.name);
  }
  return names;
}

// If a change brings labels, a lesson that came meanwhile must not bring
// others. Neither was checked against the other, so together they might be too
// many, or two spellings of one.
std::function<bool(const Record&)> ConflictOfLabels(const State& before,
                                                    const State& after) {
  const auto old = LabelsIn(before);
  auto known = LabelsIn(after);
  if (std::ranges::all_of(known,
                          [&](auto name) { return old.contains(name); })) {
    return {};
  }
  return [known = std::move(known)](const Record& record) {
    bool conflict = false;
    if (record.type() == RecordType::kLesson && Lesson::IsWellFormed(record)) {
      ForEachLabel(Lesson::From(record).labels, [&](std::string_view name) {
        conflict = conflict || !known.contains(name);
      });
    }
    return conflict;
  };
}

// Applies the next few records, and returns whether they were usable.
bool ApplyTurn(Replica* replica) {
  const auto end = std::chrono::steady_clock::now() + kTurn;
  Log& log = replica->log;
  do {
    if (!replica->ApplyNext().ok()) return false;
  } while (log.cursor() != log.end() && std::chrono::steady_clock::now() < end);
  replica->state->Prepare();
  return true;
}

}  // namespace

DiskStore::DiskStore(std::string directory, const Options& options)
    : directory_(std::move(directory)),
      options_(options),
      patience_(options.long_lived ? kPatience : File::kForever) {}

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(
    const std::string& directory, const Options& options) {
  std::unique_ptr<DiskStore> store(new DiskStore(directory, options));
  const std::scoped_lock writing(store->write_mutex_);
  TAMIS_RETURN_IF_ERROR(store->Reload(/*locked=*/false));
  Replica& replica = *store->replica_;
  if (const auto kind = WorthSaving(directory, replica, options.only_scoring)) {
    // A reader that may not write, or finds the disk full, does without.
    const auto lock = LockForMaintenance(directory, /*patience=*/{});
    if (lock.ok() && replica.log.Poll().value_or(false)) {
      SaveSnapshot(directory, *kind, &replica).IgnoreError();
      store->NoteChange();
    }
  }
  return store;
}

Store::View DiskStore::Read() const {
  std::shared_lock lock(lock_);
  const State* state = replica_ == nullptr ? nullptr : replica_->state.get();
  return {std::move(lock), state, failure_};
}

void DiskStore::NoteChange() {
  const State& state = *replica_->state;
  options_hash_ = state.options_hash();
  if (IsOwnReplayDue(state) || state.replay_requested()) {
    maintenance_bytes_ =
        state.model().SharedSize().needed + state.ledger().all().bytes + 1;
  } else {
    maintenance_bytes_ =
        NeedsSnapshot(*replica_) ? replica_->snapshot.delta_bytes + 1 : 0;
  }
}

absl::StatusOr<std::unique_ptr<Replica>> DiskStore::LoadAside(
    Replica::Options options) const {
  // The heap keeps what earlier copies have freed, often where this thread
  // cannot use it again.
  if (options_.long_lived) malloc_trim(0);
  options.patience = patience_;
  return Replica::Load(directory_, options);
}

void DiskStore::Adopt(std::unique_ptr<Replica> replica) {
  replica->log.ReleasePages();
  const std::scoped_lock changing(lock_);
  replica_.swap(replica);  // The old one is freed after the lock is.
  failure_ = absl::OkStatus();
  NoteChange();
}

// A model that is damaged or gone gives no more verdicts. After a passing
// failure, such as a shortage of files, the last state still serves.
absl::Status DiskStore::Fail(const absl::Status& status) {
  if (absl::IsUnavailable(status) && replica_ != nullptr) return status;
  const std::scoped_lock changing(lock_);
  replica_ = nullptr;
  maintenance_bytes_ = 0;
  failed_at_ = Clock::now();
  return failure_ = BlameLog(directory_, status);
}

absl::Status DiskStore::Reload(bool locked) {
  // On a reload, also load the tables for learning, so that later records can
  // be applied one by one.
  const bool only_scoring = options_.only_scoring && replica_ == nullptr;
  auto replica = LoadAside(
      {.snapshot = {options_.private_copy, only_scoring}, .locked = locked});
  if (!replica.ok()) return Fail(replica.status());
  const Log& log = (*replica)->log;
  const bool suspect =
      replica_ == nullptr && (options_.verify || !failure_.ok() ||
                              log.end().offset <= kAlwaysVerifiedBytes);
  if (suspect && (*replica)->snapshot.exists()) {
    if (absl::Status status = log.Verify(); !status.ok()) return Fail(status);
  }
  Adopt(*std::move(replica));
  return absl::OkStatus();
}

// Does, beside the readers, what would keep them waiting in the next turn.
void DiskStore::GrowTables() {
  replica_->state->ledger().MakeRoom();
  for (KeyIndex* index : replica_->state->GrowingIndexes()) {
    std::optional<KeyIndex> larger = index->Grown();
    if (!larger) continue;
    const std::scoped_lock changing(lock_);
    std::swap(*index, *larger);
  }
}

absl::Status DiskStore::CatchUp(bool locked) {
  if (replica_ == nullptr) {
    return Clock::now() < failed_at_ + kRetryInterval ? failure_
                                                      : Reload(locked);
  }
  Log& log = replica_->log;
  const absl::StatusOr<bool> same_log = log.Poll();
  if (!same_log.ok()) return Fail(same_log.status());
  if (!*same_log ||
      (replica_->snapshot.only_scoring && log.cursor() != log.end())) {
    return Reload(locked);
  }
  while (log.cursor() != log.end()) {
    if (options_.long_lived) {
      Guarded([&] { GrowTables(); }).IgnoreError();
    }
    std::unique_lock changing(lock_);
    bool applied = false;
    Guarded([&] { applied = ApplyTurn(replica_.get()); }).IgnoreError();
    if (!applied) {
      // The state may be half changed. Loading afresh also tells damage from a
      // commit that was taken back.
      replica_ = nullptr;
      failure_ = Unavailable("the model is being read again");
      changing.unlock();
      return Reload(locked);
    }
    NoteChange();
  }
  return absl::OkStatus();
}

absl::Status DiskStore::Refresh() {
  const std::scoped_lock writing(write_mutex_);
  TAMIS_RETURN_IF_ERROR(CatchUp(/*locked=*/false));
  if (options_.long_lived) CheckLock();
  return absl::OkStatus();
}

void DiskStore::CheckLock() {
  const LogPoint& end = replica_->log.end();
  if (std::exchange(checked_end_, end) != end ||
      !absl::IsAborted(File::Lock(directory_, LOCK_SH | LOCK_NB).status())) {
    unlocked_at_ = Clock::now();
  }
  const std::scoped_lock lock(health_mutex_);
  lock_failure_ =
      Clock::now() < unlocked_at_ + kPatience
          ? absl::OkStatus()
          : Unavailable("another process holds the lock on {}", directory_);
}

absl::Status DiskStore::CheckWritable(const State& state) const {
  if (options_.only_scoring)
    return BadUsage("{} is open only for scoring", directory_);
  if (options_.shared || !state.position().shared()) return absl::OkStatus();
  return WithRemedy(
      "shared-log",
      BadUsage("{} is in a cluster. To take it out, export and import it; or "
               "else change it through the shared log",
               directory_));
}

absl::Status DiskStore::NoteWrite(const absl::Status& status) {
  if (status.ok() || absl::IsUnavailable(status) ||
      absl::IsPermissionDenied(status)) {
    const std::scoped_lock lock(health_mutex_);
    write_failure_ = status;
    write_failed_at_ = Clock::now();
  }
  return status;
}

absl::Status DiskStore::Consult(const Plan& plan,
                                std::vector<Record>* records) {
  const std::scoped_lock writing(write_mutex_);
  TAMIS_RETURN_IF_ERROR(CatchUp(/*locked=*/false));
  return plan(*replica_->state, records);
}

absl::Status DiskStore::Append(const Plan& plan) {
  const std::scoped_lock writing(write_mutex_);
  TAMIS_RETURN_IF_ERROR(CatchUp(/*locked=*/false));
  {
    TAMIS_ASSIGN_OR_RETURN(const File lock,
                           File::Lock(directory_, LOCK_EX, patience_));
    TAMIS_RETURN_IF_ERROR(CatchUp(/*locked=*/true));
    TAMIS_RETURN_IF_ERROR(CheckWritable(*replica_->state));
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(plan(*replica_->state, &records));
    TAMIS_RETURN_IF_ERROR(NoteWrite(replica_->log.Append(records)));
  }
  // The records are stored. Told of a failure now, the caller would send them
  // again.
  CatchUp(/*locked=*/false).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<State>> DiskStore::RewriteLog(
    Replica* replica, std::span<const Record> added,
    const std::stop_token& stop) {
  TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<State> state,
                         Replayed(*replica->state, added, stop));
  TAMIS_RETURN_IF_ERROR(NoteWrite(ReplaceLog(
      directory_, *state, &replica->log,
      {patience_, stop, ConflictOfLabels(*replica->state, *state)})));
  return state;
}

absl::StatusOr<File> DiskStore::LockToRebase(
    const std::stop_token& stop) const {
  if (options_.long_lived || !stop.stop_possible()) {
    return LockForMaintenance(directory_, patience_);
  }
  do {
    absl::StatusOr<File> lock = LockForMaintenance(directory_, /*patience=*/{});
    if (!absl::IsAborted(lock.status())) return lock;
  } while (Sleep(stop, kLockPause));
  return absl::CancelledError("the change was stopped");
}

absl::Status DiskStore::Rebase(const Plan& plan, const std::stop_token& stop) {
  const auto rebase = [&]() -> absl::Status {
    const std::scoped_lock maintaining(maintenance_mutex_);
    TAMIS_ASSIGN_OR_RETURN(const File lock, LockToRebase(stop));
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      TAMIS_ASSIGN_OR_RETURN(const auto replica, LoadAside());
      TAMIS_RETURN_IF_ERROR(CheckWritable(*replica->state));
      std::vector<Record> records;
      TAMIS_RETURN_IF_ERROR(plan(*replica->state, &records));
      absl::Status status = RewriteLog(replica.get(), records, stop).status();
      if (!absl::IsAborted(status)) return status;
    }
    return Unavailable("other writers keep bringing new labels");
  };
  TAMIS_RETURN_IF_ERROR(BlameLog(directory_, rebase()));
  Refresh().IgnoreError();  // As in Append().
  return absl::OkStatus();
}

// Runs `work`, and keeps its failure for Health() until the next run.
absl::Status DiskStore::NoteUpkeep(const std::function<absl::Status()>& work) {
  absl::Status status;
  if (absl::Status thrown = Guarded([&] { status = work(); }); !thrown.ok()) {
    status = thrown;
  }
  if (absl::IsAborted(status)) return absl::OkStatus();  // Another is at it.
  if (absl::IsDataLoss(status)) {
    const std::scoped_lock writing(write_mutex_);
    return Fail(status);
  }
  const std::scoped_lock lock(health_mutex_);
  upkeep_failure_ = At("maintenance is failing", status);
  return status;
}

absl::Status DiskStore::UpdateSnapshot() {
  if (NeedsSnapshot(*replica_)) {
    TAMIS_RETURN_IF_ERROR(NoteWrite(
        SaveSnapshot(directory_, SnapshotFile::kUpdate, replica_.get())));
  }
  NoteChange();
  return absl::OkStatus();
}

absl::Status DiskStore::DoUpkeep(const std::stop_token& stop) {
  if (maintenance_bytes_ == 0) return absl::OkStatus();
  {
    const std::scoped_lock maintaining(maintenance_mutex_);
    TAMIS_ASSIGN_OR_RETURN(const File lock,
                           LockForMaintenance(directory_, /*patience=*/{}));
    std::unique_lock writing(write_mutex_);
    TAMIS_RETURN_IF_ERROR(CatchUp(/*locked=*/false));
    if (!IsOwnReplayDue(*replica_->state)) return UpdateSnapshot();
    writing.unlock();
    TAMIS_ASSIGN_OR_RETURN(const auto replica, LoadAside({.to_replay = true}));
    TAMIS_RETURN_IF_ERROR(RewriteLog(replica.get(), {}, stop).status());
  }
  return Refresh();
}

absl::Status DiskStore::Maintain(const std::stop_token& stop) {
  return NoteUpkeep([&] { return DoUpkeep(stop); });
}

absl::Status DiskStore::ReplayAsRequested(
    const std::stop_token& stop,
    const std::function<void(const State&)>& replayed) {
  return NoteUpkeep([&]() -> absl::Status {
    const std::scoped_lock maintaining(maintenance_mutex_);
    // A daemon comes back to this, if another process is at it.
    TAMIS_ASSIGN_OR_RETURN(
        const File lock,
        LockForMaintenance(directory_, options_.long_lived ? File::Patience()
                                                           : File::kForever));
    while (true) {
      TAMIS_ASSIGN_OR_RETURN(
          const auto replica,
          LoadAside({.stop_at_request = true, .to_replay = true}));
      if (!replica->state->replay_requested()) return Refresh();
      TAMIS_ASSIGN_OR_RETURN(const auto state,
                             RewriteLog(replica.get(), {}, stop));
      replayed(*state);
    }
  });
}

absl::Status DiskStore::Inspect(
    const std::function<absl::Status(const State&)>& look) const {
  const auto replica = LoadAside();
  return BlameLog(directory_,
                  replica.ok() ? look(*(*replica)->state) : replica.status());
}

absl::Status DiskStore::Verify() const {
  const absl::StatusOr<Log> log = Log::Open(LogPath(directory_));
  return BlameLog(directory_, log.ok() ? log->Verify() : log.status());
}

absl::Status DiskStore::Health() const {
  if (const View view = Read(); view.state == nullptr) return view.failure;
  const std::scoped_lock lock(health_mutex_);
  TAMIS_RETURN_IF_ERROR(lock_failure_);
  TAMIS_RETURN_IF_ERROR(upkeep_failure_);
  return Clock::now() < write_failed_at_ + kWriteFailureMemory
             ? write_failure_
             : absl::OkStatus();
}

}  // namespace tamis
