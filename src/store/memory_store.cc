#include <mutex>

#include "store/directory.h"
#include "store/replay.h"
#include "store/schedule.h"
#include "store/spool.h"
#include "store/store.h"
#include "store/weights_file.h"
#include "util/status.h"

namespace tamis {
namespace {

// A store without a directory. Its log is in memory, or is a file that it only
// reads.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(const ModelOptions& options)
      : state_(*Replayed(State(options))),
        options_hash_(state_->options_hash()) {}

  // Changes fail with `refusal`, unless that is OK.
  explicit MemoryStore(std::unique_ptr<Replica> origin,
                       absl::Status refusal = {})
      : origin_(std::move(origin)),
        state_(std::move(origin_->state)),
        options_hash_(state_->options_hash()),
        refusal_(std::move(refusal)),
        has_lessons_(origin_->log.end().offset > 0) {}

  bool has_lessons() const override { return has_lessons_; }

  View Read() const override {
    return {std::shared_lock(lock_), state_.get(), no_failure_};
  }

  uint64_t options_hash() const override { return options_hash_; }

  absl::Status Append(const Plan& plan) override {
    const std::scoped_lock writing(write_mutex_);
    TAMIS_ASSIGN_OR_RETURN(const std::vector<Record> records, Keep(plan));
    {
      const std::scoped_lock changing(lock_);
      for (const Record& record : records) {
        TAMIS_RETURN_IF_ERROR(state_->Apply(record));
      }
      state_->Prepare();
      options_hash_ = state_->options_hash();
    }
    return WhenToReplay(*state_) == Replay::kNotYet ? absl::OkStatus()
                                                    : RebaseWith({}, {});
  }

  absl::Status Rebase(const Plan& plan, const std::stop_token& stop) override {
    const std::scoped_lock writing(write_mutex_);
    TAMIS_ASSIGN_OR_RETURN(const std::vector<Record> records, Keep(plan));
    return RebaseWith(records, stop);
  }

  absl::Status Consult(const Plan& plan,
                       std::vector<Record>* records) override {
    const std::scoped_lock writing(write_mutex_);
    return refusal_.ok() ? plan(*state_, records) : refusal_;
  }

  absl::Status Inspect(
      const std::function<absl::Status(const State&)>& look) const override {
    const std::scoped_lock writing(write_mutex_);
    return look(*state_);
  }

 private:
  static Record Copy(const Record& record, Spool* spool) {
    return *spool->Add(record.type(), record.payload());
  }

  absl::StatusOr<std::vector<Record>> Keep(const Plan& plan) {
    TAMIS_RETURN_IF_ERROR(refusal_);
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(plan(*state_, &records));
    for (Record& record : records) record = Copy(record, &spool_);
    return records;
  }

  absl::Status RebaseWith(std::span<const Record> added,
                          const std::stop_token& stop) {
    TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<State> next,
                           Replayed(*state_, added, stop));
    Spool replaced;
    if (spool_.bytes() > 2 * next->ledger().all().bytes) {
      std::swap(spool_, replaced);
      next->Relocate([this](const Record& old) { return Copy(old, &spool_); });
    }
    const std::scoped_lock changing(lock_);
    state_.swap(next);
    options_hash_ = state_->options_hash();
    return absl::OkStatus();
  }

  mutable RwLock lock_;
  mutable std::mutex write_mutex_;
  // If there is one, state_ refers to its files.
  const std::unique_ptr<Replica> origin_;
  Spool spool_;
  std::unique_ptr<State> state_;
  std::atomic<uint64_t> options_hash_;
  const absl::Status no_failure_, refusal_;
  const bool has_lessons_ = true;
};

}  // namespace

std::unique_ptr<Store> NewMemoryStore(const ModelOptions& options) {
  return std::make_unique<MemoryStore>(options);
}

std::unique_ptr<Store> NewMemoryStore(std::unique_ptr<Replica> origin) {
  return std::make_unique<MemoryStore>(std::move(origin));
}

absl::StatusOr<std::unique_ptr<Store>> OpenFileStore(const std::string& file,
                                                     bool private_copy) {
  auto replica = std::make_unique<Replica>();
  const bool weights = IsWeightsFile(file);
  if (weights) {
    TAMIS_RETURN_IF_ERROR(ReadWeightsFile(
        file, private_copy, replica->state.get(), replica->snapshot.parts));
  } else {
    TAMIS_ASSIGN_OR_RETURN(replica, Replica::LoadFile(file));
    replica->log.ReleasePages();
  }
  return std::make_unique<MemoryStore>(
      std::move(replica),
      BadUsage("{} is a file, which is only read; {}", file,
               weights ? "change the model that it came from"
                       : "import it to change it"));
}

}  // namespace tamis
