#include "store/disk_store.h"

#include <sys/file.h>

#include "util/guarded.h"
#include "util/status.h"

namespace tamis {
namespace {

// A log this short is checked at every opening, since that takes no time.
constexpr uint64_t kAlwaysVerifiedBytes = uint64_t{8} << 20;

// A snapshot is due when the log has grown past the last by this many bytes, or
// this share of the model if that is more. Each process that opens the model
// has to apply those records.
constexpr uint64_t kMinUnsavedBytes = uint64_t{64} << 10;
constexpr uint64_t kUnsavedShare = 256;

// Readers get a turn after this many records.
constexpr int kRecordsPerTurn = 16;

constexpr auto kRetryInterval = std::chrono::seconds(1);
constexpr auto kWriteFailureMemory = std::chrono::seconds(60);

bool IsSnapshotDue(const Replica& replica) {
  if (replica.state->replay_requested()) return false;
  return replica.snapshot_offset == 0 ||
         replica.log.cursor().offset - replica.snapshot_offset >
             std::max(kMinUnsavedBytes,
                      replica.state->model().learner().MemoryBytes() /
                          kUnsavedShare);
}

bool IsReplayDue(const State& state) {
  // The machines that share a log replay together, when it says so.
  return !state.position().shared() && state.schedule().IsDue(state.ledger());
}

// Applies the next few records, and returns whether they were usable.
bool ApplyTurn(Replica* replica) {
  Log& log = replica->log;
  for (int i = 0; i < kRecordsPerTurn && log.cursor() != log.end(); ++i) {
    const absl::StatusOr<std::optional<Record>> record = log.Next();
    if (!record.ok() || !replica->state->Apply(**record).ok()) return false;
  }
  replica->state->Prepare();
  return true;
}

}  // namespace

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(
    const std::string& directory, const Options& options) {
  std::unique_ptr<DiskStore> store(new DiskStore(directory, options));
  const std::scoped_lock writing(store->write_mutex_);
  TAMIS_RETURN_IF_ERROR(store->Reload(/*locked=*/false));
  Replica& replica = *store->replica_;
  if (replica.snapshot_offset == 0 && IsSnapshotDue(replica)) {
    // A reader that may not write, or finds the disk full, does without.
    const auto lock = LockForMaintenance(directory, /*wait=*/false);
    if (lock.ok() && replica.log.Poll().value_or(false)) {
      SaveSnapshot(directory, replica).IgnoreError();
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
  const uint64_t table = state.model().learner().MemoryBytes() + 1;
  if (IsReplayDue(state) || state.replay_requested()) {
    maintenance_bytes_ = table + state.ledger().kept_bytes();
  } else {
    maintenance_bytes_ = IsSnapshotDue(*replica_) ? table : 0;
  }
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
  return failure_ = WithRemedy(directory_, status);
}

absl::Status DiskStore::Reload(bool locked) {
  auto replica = Replica::Load(
      directory_, {.private_copy = options_.long_lived, .locked = locked});
  if (!replica.ok()) return Fail(replica.status());
  const Log& log = (*replica)->log;
  const bool suspect =
      replica_ == nullptr && (options_.verify || !failure_.ok() ||
                              log.end().offset <= kAlwaysVerifiedBytes);
  if (suspect && (*replica)->snapshot_offset > 0) {
    if (absl::Status status = log.Verify(); !status.ok()) return Fail(status);
  }
  Adopt(*std::move(replica));
  return absl::OkStatus();
}

absl::Status DiskStore::CatchUp(bool locked) {
  if (replica_ == nullptr) {
    return Clock::now() < failed_at_ + kRetryInterval ? failure_
                                                      : Reload(locked);
  }
  Log& log = replica_->log;
  const absl::StatusOr<bool> same_log = log.Poll();
  if (!same_log.ok()) return Fail(same_log.status());
  if (!*same_log) return Reload(locked);
  while (log.cursor() != log.end()) {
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
  return CatchUp(/*locked=*/false);
}

absl::Status DiskStore::CheckWritable(const State& state) const {
  if (options_.shared || !state.position().shared()) return absl::OkStatus();
  return BadUsage(
      "{} follows a shared log, so change it with --log; to take it out of "
      "the cluster, export and import it",
      directory_);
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
    TAMIS_ASSIGN_OR_RETURN(const File lock, File::Lock(directory_, LOCK_EX));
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

absl::Status DiskStore::Rewrite(Replica* replica, std::span<const Record> added,
                                bool afresh, const std::stop_token& stop) {
  TAMIS_ASSIGN_OR_RETURN(const std::unique_ptr<State> state,
                         replica->state->Replay(added, afresh, stop));
  return NoteWrite(ReplaceLog(directory_, *state, &replica->log));
}

// Loads aside first, so that writers wait only for the last few records.
absl::Status DiskStore::AdoptRewritten() {
  auto replica =
      Replica::Load(directory_, {.private_copy = options_.long_lived});
  const std::scoped_lock writing(write_mutex_);
  if (replica.ok()) {
    // Readers must never go back to an earlier state.
    Replica& fresh = **replica;
    if (fresh.log.Poll().value_or(false) && fresh.Advance().ok()) {
      Adopt(*std::move(replica));
    }
  }
  return CatchUp(/*locked=*/false);
}

absl::Status DiskStore::Replay(const Plan& plan, bool afresh) {
  const auto replay = [&]() -> absl::Status {
    TAMIS_ASSIGN_OR_RETURN(const File lock,
                           LockForMaintenance(directory_, /*wait=*/true));
    TAMIS_ASSIGN_OR_RETURN(const auto replica, Replica::Load(directory_, {}));
    TAMIS_RETURN_IF_ERROR(CheckWritable(*replica->state));
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(plan(*replica->state, &records));
    return Rewrite(replica.get(), records, afresh, {});
  };
  TAMIS_RETURN_IF_ERROR(WithRemedy(directory_, replay()));
  AdoptRewritten().IgnoreError();  // As in Append().
  return absl::OkStatus();
}

absl::Status DiskStore::Maintain(const std::stop_token& stop) {
  if (maintenance_bytes_ == 0) return absl::OkStatus();
  const auto maintain = [&]() -> absl::Status {
    TAMIS_ASSIGN_OR_RETURN(const File lock,
                           LockForMaintenance(directory_, /*wait=*/false));
    TAMIS_ASSIGN_OR_RETURN(const auto replica, Replica::Load(directory_, {}));
    if (IsReplayDue(*replica->state)) {
      return Rewrite(replica.get(), {}, /*afresh=*/false, stop);
    }
    return IsSnapshotDue(*replica)
               ? NoteWrite(SaveSnapshot(directory_, *replica))
               : absl::OkStatus();
  };
  const absl::Status status = maintain();
  if (absl::IsAborted(status)) return absl::OkStatus();  // Another is at it.
  if (absl::IsDataLoss(status)) {
    const std::scoped_lock writing(write_mutex_);
    return Fail(status);
  }
  TAMIS_RETURN_IF_ERROR(status);
  return AdoptRewritten();
}

absl::Status DiskStore::ReplayAsRequested(
    const std::stop_token& stop,
    const std::function<void(const State&)>& replayed) {
  TAMIS_ASSIGN_OR_RETURN(const File lock,
                         LockForMaintenance(directory_, /*wait=*/true));
  while (true) {
    TAMIS_ASSIGN_OR_RETURN(
        const auto replica,
        Replica::Load(directory_, {.stop_at_request = true}));
    const State& requester = *replica->state;
    if (!requester.replay_requested()) return AdoptRewritten();
    TAMIS_ASSIGN_OR_RETURN(const std::unique_ptr<State> state,
                           requester.Replay({}, /*afresh=*/true, stop));
    TAMIS_RETURN_IF_ERROR(
        NoteWrite(ReplaceLog(directory_, *state, &replica->log)));
    replayed(*state);
  }
}

absl::Status DiskStore::Inspect(
    const std::function<absl::Status(const State&)>& look) const {
  const auto replica = Replica::Load(directory_, {});
  return WithRemedy(directory_,
                    replica.ok() ? look(*(*replica)->state) : replica.status());
}

absl::Status DiskStore::Verify() const {
  const absl::StatusOr<Log> log = Log::Open(LogPath(directory_));
  return WithRemedy(directory_, log.ok() ? log->Verify() : log.status());
}

absl::Status DiskStore::Health() const {
  if (const View view = Read(); view.state == nullptr) return view.failure;
  const std::scoped_lock lock(health_mutex_);
  return Clock::now() < write_failed_at_ + kWriteFailureMemory
             ? write_failure_
             : absl::OkStatus();
}

}  // namespace tamis
