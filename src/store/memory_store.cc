#include <mutex>

#include "store/directory.h"
#include "store/spool.h"
#include "store/store.h"
#include "util/status.h"

namespace tamis {
namespace {

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(const ModelOptions& options)
      : state_(*State(options).Rewritten(Rewrite::kReplay)),
        options_hash_(state_->options_hash()) {}

  explicit MemoryStore(std::unique_ptr<Replica> origin)
      : origin_(std::move(origin)),
        state_(std::move(origin_->state)),
        options_hash_(state_->options_hash()) {}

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
    const std::optional<Rewrite> due = state_->DueRewrite();
    return due ? RebaseWith({}, *due) : absl::OkStatus();
  }

  absl::Status Rebase(const Plan& plan, Rewrite how) override {
    const std::scoped_lock writing(write_mutex_);
    TAMIS_ASSIGN_OR_RETURN(const std::vector<Record> records, Keep(plan));
    return RebaseWith(records, how);
  }

  absl::Status Consult(const Plan& plan,
                       std::vector<Record>* records) override {
    const std::scoped_lock writing(write_mutex_);
    return plan(*state_, records);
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
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(plan(*state_, &records));
    for (Record& record : records) record = Copy(record, &spool_);
    return records;
  }

  absl::Status RebaseWith(std::span<const Record> added, Rewrite how) {
    TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<State> next,
                           state_->Rewritten(how, added));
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
  const std::unique_ptr<Replica>
      origin_;  // If any; state_ refers to its files.
  Spool spool_;
  std::unique_ptr<State> state_;
  std::atomic<uint64_t> options_hash_;
  const absl::Status no_failure_;
};

}  // namespace

std::unique_ptr<Store> NewMemoryStore(const ModelOptions& options) {
  return std::make_unique<MemoryStore>(options);
}

std::unique_ptr<Store> NewMemoryStore(std::unique_ptr<Replica> origin) {
  return std::make_unique<MemoryStore>(std::move(origin));
}

}  // namespace tamis
