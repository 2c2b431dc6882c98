#include "store/redis/shared_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "store/redis/redis_feed.h"
#include "store/schedule.h"
#include "tamis/settings.h"
#include "util/guarded.h"
#include "util/hash.h"
#include "util/sleep.h"
#include "util/status.h"

namespace tamis {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxAttempts = 20;
constexpr auto kReconnectPause = std::chrono::milliseconds(200);

absl::Status Diverged(std::string_view how) {
  return Unavailable(
      "the shared log {}, so this machine keeps its model and takes no "
      "lessons; see \"When the stream is lost\" in cluster.md",
      how);
}

// Whether a record would be wrong if another like it came first: a file is
// learned only once, and a removal has chosen its lessons.
bool DependsOnState(const Record& record) {
  return record.type() != RecordType::kLesson ||
         Lesson::From(record).head.source != 0;
}

std::string Pack(const std::vector<Record>& records) {
  std::string bytes;
  for (const Record& record : records) bytes += record.bytes();
  return bytes;
}

absl::Status AddPosition(const Position& position, Spool* spool,
                         std::vector<Record>* records) {
  TAMIS_ASSIGN_OR_RETURN(records->emplace_back(),
                         spool->Add(RecordType::kPosition, BytesOf(position)));
  return absl::OkStatus();
}

// Appends an entry's records, and one that says how far they reach.
absl::Status Unpack(const RedisFeed::Entry& entry, const Position& before,
                    Spool* spool, std::vector<Record>* records) {
  if (entry.position.replay != 0 && !entry.records.empty()) {
    TAMIS_RETURN_IF_ERROR(AddPosition(
        {before.stream, before.serial, Position::kReplayNext}, spool, records));
  }
  for (std::string_view rest = entry.records; !rest.empty();) {
    const std::optional<Record> record = Record::Parse(rest);
    if (!record || record->is_base() ||
        (record->type() == RecordType::kLesson &&
         !Lesson::IsWellFormed(*record))) {
      return Diverged("has a damaged entry");
    }
    records->push_back(*record);
    rest.remove_prefix(record->bytes().size());
  }
  return AddPosition(entry.position, spool, records);
}

class SharedStore final : public Store {
 public:
  SharedStore(std::unique_ptr<DiskStore> local, const RedisUrl& url)
      : local_(std::move(local)), url_(url), feed_(url) {}

  void Follow() {
    follower_ = std::jthread([this](const std::stop_token& stop) {
      RedisFeed waiter(url_);
      while (!stop.stop_requested()) {
        bool heard = false;
        Guarded([&] {
          heard =
              Join().ok() &&
              waiter.Await(LocalPosition().value_or(Position()).serial).ok();
          if (heard && !Health().ok()) NotePush(waiter.CheckWritable());
        }).IgnoreError();
        if (!heard) Sleep(stop, kReconnectPause);
      }
    });
  }

  absl::Status Join() {
    const std::scoped_lock lock(feed_mutex_);
    return Sync();
  }

  View Read() const override { return local_->Read(); }
  uint64_t options_hash() const override { return local_->options_hash(); }
  absl::Status Refresh() override { return local_->Refresh(); }
  absl::Status Verify() const override { return local_->Verify(); }
  std::string directory() const override { return local_->directory(); }
  uint64_t MaintenanceBytes() const override {
    return local_->MaintenanceBytes() + (follows_earlier_format_ ? 1 : 0);
  }

  absl::Status Inspect(
      const std::function<absl::Status(const State&)>& look) const override {
    return local_->Inspect(look);
  }

  absl::Status Consult(const Plan& plan,
                       std::vector<Record>* records) override {
    TAMIS_RETURN_IF_ERROR(Join());
    return local_->Consult(plan, records);
  }

  absl::Status Append(const Plan& plan) override {
    return Publish(plan, /*replay=*/false);
  }

  absl::Status Rebase(const Plan& plan, const std::stop_token& stop) override {
    TAMIS_RETURN_IF_ERROR(Publish(plan, /*replay=*/true));
    Maintain(stop).IgnoreError();  // The lessons are stored, and it stays due.
    return absl::OkStatus();
  }

  absl::Status Maintain(const std::stop_token& stop) override {
    // A machine of an earlier format stops at the first entry of this one.
    // Until then it would go on with other scores, and not know.
    if (follows_earlier_format_ || Ask([](const State& state) {
          return !state.replay_requested() &&
                 WhenToReplay(state) != Replay::kNotYet;
        })) {
      Publish(
          [](const State&, std::vector<Record>*) { return absl::OkStatus(); },
          /*replay=*/true)
          .IgnoreError();  // Health() has it.
    }
    if (Ask([](const State& state) { return state.replay_requested(); })) {
      // If an upload fails, the stream just stays longer until the next replay.
      TAMIS_RETURN_IF_ERROR(
          local_->ReplayAsRequested(stop, [this](const State& base) {
            RedisFeed feed(url_);
            if (feed.ClaimUpload(base.position()).value_or(false))
              Upload(base, &feed).IgnoreError();
          }));
    }
    return local_->Maintain(stop);
  }

  absl::Status Health() const override {
    TAMIS_RETURN_IF_ERROR(local_->Health());
    const std::scoped_lock lock(health_mutex_);
    return failure_.ok() ? push_failure_ : failure_;
  }

  std::optional<double> SharedLogLag() const override {
    const std::scoped_lock lock(health_mutex_);
    return std::chrono::duration<double>(Clock::now() - level_at_).count();
  }

 private:
  template <typename Question>
  bool Ask(Question question) const {
    const View view = local_->Read();
    return view.state != nullptr && question(*view.state);
  }

  absl::StatusOr<Position> LocalPosition() const {
    const View view = local_->Read();
    if (view.state == nullptr) return view.failure;
    return view.state->position();
  }

  absl::Status Publish(const Plan& plan, bool replay) {
    const Clock::time_point asked = Clock::now();
    const std::scoped_lock lock(feed_mutex_);
    // Those who queue behind a time-out need not each sit through another.
    if (failed_at_ > asked) TAMIS_RETURN_IF_ERROR(Health());
    for (int attempt = 1;; ++attempt) {
      if (attempt > kMaxAttempts) {
        return Unavailable("other machines keep making changes that conflict");
      }
      TAMIS_RETURN_IF_ERROR(Sync());
      std::vector<Record> records;
      Position seen;
      TAMIS_RETURN_IF_ERROR(local_->Consult(
          [&](const State& state, std::vector<Record>* planned) {
            seen = state.position();
            return plan(state, planned);
          },
          &records));
      if (records.empty() && !replay) return absl::OkStatus();
      const bool exclusive = std::ranges::any_of(records, DependsOnState);
      const absl::StatusOr<bool> pushed =
          feed_.Push(seen, Pack(records), replay, exclusive);
      if (!absl::IsOutOfRange(pushed.status())) NotePush(pushed.status());
      TAMIS_RETURN_IF_ERROR(pushed.status());
      if (*pushed) break;
    }
    // Redis has it now, whether or not this machine can take it back at once.
    Sync().IgnoreError();
    return absl::OkStatus();
  }

  void NotePush(const absl::Status& status) {
    const std::scoped_lock lock(health_mutex_);
    push_failure_ = status;
  }

  // Brings the local log level with the feed. REQUIRES: feed_mutex_ is held.
  absl::Status Sync() {
    absl::StatusOr<bool> level = false;
    while (level.ok() && !*level) level = Step();
    const std::scoped_lock lock(health_mutex_);
    (level.ok() ? level_at_ : failed_at_) = Clock::now();
    return failure_ = level.status();
  }

  // Returns whether the local log is level with the head that it saw.
  absl::StatusOr<bool> Step() {
    TAMIS_RETURN_IF_ERROR(local_->Refresh());
    TAMIS_ASSIGN_OR_RETURN(const Position own, LocalPosition());
    TAMIS_ASSIGN_OR_RETURN(const RedisFeed::Update update,
                           feed_.Pull(own.serial));
    const Position& head = update.head;
    if (!head.shared() || ClusterOf(head.stream) != ClusterOf(own.stream)) {
      if (own.serial > 0)
        return Diverged(head.shared() ? "is another model's" : "has been lost");
      if (head.shared() && Ask([](const State& state) {
            return state.ledger().all().lessons > 0;
          })) {
        TAMIS_RETURN_IF_ERROR(Mark({}));
        return WithRemedy(
            "shared-merge",
            BadUsage(
                "{} has lessons of its own, and the shared log holds another "
                "model; join with a new directory, and merge these into it",
                directory()));
      }
      TAMIS_RETURN_IF_ERROR(head.shared() ? Install(/*keep_old=*/false)
                                          : Seed());
      return false;
    }
    if (head.serial <= own.serial) {
      if (head.serial < own.serial || head.stream != own.stream)
        return Diverged("has been rewound");
      return true;
    }
    if (update.passed != 0 && update.passed != own.stream)
      return Diverged("has been rewound");
    if (update.entries.empty() ||
        update.entries[0].position.serial != own.serial + 1) {
      TAMIS_RETURN_IF_ERROR(
          Install(/*keep_old=*/update.passed == 0 && own.serial > 0));
      TAMIS_ASSIGN_OR_RETURN(const Position installed, LocalPosition());
      if (installed.serial <= own.serial) return Diverged("lacks some entries");
      return false;
    }
    TAMIS_RETURN_IF_ERROR(Copy(update.entries));
    follows_earlier_format_ = update.entries.back().version < kFormatVersion;
    return update.entries.back().position.serial == head.serial;
  }

  absl::Status Copy(const std::vector<RedisFeed::Entry>& entries) {
    Spool spool;
    return local_->Append(
        [&](const State& state, std::vector<Record>* records) -> absl::Status {
          Position reached = state.position();
          for (const RedisFeed::Entry& entry : entries) {
            // Another process on this machine may have copied some, or gone
            // back to a base.
            if (entry.position.serial != reached.serial + 1) continue;
            if (entry.previous != reached.stream)
              return Diverged("has been rewound");
            TAMIS_RETURN_IF_ERROR(Unpack(entry, reached, &spool, records));
            reached = entry.position;
          }
          return absl::OkStatus();
        });
  }

  // Marks the model as seeding a feed, or takes that back. It does nothing to a
  // model that has followed one.
  absl::Status Mark(const Position& position) {
    Spool spool;
    return local_->Append(
        [&](const State& state, std::vector<Record>* records) -> absl::Status {
          if (state.position().serial > 0 ||
              state.position().shared() == position.shared()) {
            return absl::OkStatus();
          }
          return AddPosition(position, &spool, records);
        });
  }

  // Starts the feed with this model. It is marked first, so that no lesson can
  // be added here alone while it is being uploaded.
  absl::Status Seed() {
    TAMIS_ASSIGN_OR_RETURN(const File lock, LockForMaintenance(directory()));
    TAMIS_RETURN_IF_ERROR(Mark({RandomId() | uint64_t{1} << 32}));
    absl::Status uploaded = local_->Inspect(
        [this](const State& state) { return Upload(state, &feed_); });
    if (uploaded.ok()) return uploaded;
    const absl::StatusOr<RedisFeed::Update> after = feed_.Pull(0);
    if (after.ok() && !after->head.shared()) TAMIS_RETURN_IF_ERROR(Mark({}));
    return uploaded;
  }

  // REQUIRES: the long lock is held, whose next holder sweeps up after a kill.
  absl::Status Upload(const State& state, RedisFeed* feed) const {
    const std::string path =
        fmt::format("{}/log.{:x}{}", directory(), RandomId(), NewFile::kSuffix);
    TAMIS_RETURN_IF_ERROR(ExportState(state, path));
    const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
    unlink(path.c_str());
    return file.ok() ? feed->UploadBase(*file, state.position())
                     : file.status();
  }

  // Replaces the local model with the feed's base, unless that is no further
  // on.
  // Where it is not known that the base has all of its lessons, the old log is
  // kept.
  absl::Status Install(bool keep_old) {
    TAMIS_ASSIGN_OR_RETURN(const File file, File::Unnamed(directory()));
    TAMIS_RETURN_IF_ERROR(feed_.DownloadBase(file));
    const auto base =
        Replica::LoadFile(fmt::format("/proc/self/fd/{}", file.fd()));
    if (absl::IsDataLoss(base.status())) return Diverged("has no whole base");
    TAMIS_RETURN_IF_ERROR(base.status());
    TAMIS_ASSIGN_OR_RETURN(const Position own, LocalPosition());
    if (own.serial > 0 && (*base)->state->position().serial <= own.serial)
      return absl::OkStatus();
    // A model that was made with options of its own is not silently made
    // another.
    TAMIS_RETURN_IF_ERROR(local_->Inspect([&](const State& state) {
      return CheckSameModel({}, state.options()).ok()
                 ? absl::OkStatus()
                 : At("the shared log",
                      CheckSameModel((*base)->state->options(),
                                     state.options()));
    }));
    const std::string log = LogPath(directory());
    const std::string kept = fmt::format("{}.replaced-{}", log, own.serial);
    if (keep_old && link(log.c_str(), kept.c_str()) != 0 && errno != EEXIST) {
      return SystemError("create", kept);
    }
    TAMIS_RETURN_IF_ERROR(
        InstallModel(directory(), *(*base)->state, /*replace=*/true));
    return local_->Refresh();
  }

  const std::unique_ptr<DiskStore> local_;
  const RedisUrl url_;

  std::mutex feed_mutex_;
  RedisFeed feed_;
  Clock::time_point failed_at_;
  std::atomic<bool> follows_earlier_format_ =
      false;  // The last entry is of one.

  mutable std::mutex health_mutex_;
  absl::Status failure_, push_failure_;
  Clock::time_point level_at_ = Clock::now();

  std::jthread follower_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> NewSharedStore(
    std::unique_ptr<DiskStore> local, const std::string& url, bool follow) {
  TAMIS_ASSIGN_OR_RETURN(const RedisUrl parsed, RedisUrl::Parse(url));
  auto store = std::make_unique<SharedStore>(std::move(local), parsed);
  absl::Status joined = store->Join();
  if (!joined.ok() && !(follow && absl::IsUnavailable(joined))) return joined;
  if (follow) store->Follow();
  return store;
}

}  // namespace tamis
