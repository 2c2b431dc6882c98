#include "server/served_model.h"

#include "util/guarded.h"
#include "util/status.h"

namespace tamis {
namespace {

// When changes fail only after this long, as while another process holds the
// lock, those that follow get the same answer at once for as long again. Were
// each to wait in its turn, a queue of them would take minutes.
constexpr auto kStallTime = std::chrono::seconds(1);

}  // namespace

ServedModel::ServedModel(std::string name, std::string path,
                         OpenOptions options)
    : name_(std::move(name)),
      path_(std::move(path)),
      options_(std::move(options)),
      saved_(RecentVerdicts::Load(path_)),
      traffic_(saved_),
      failure_(Unavailable("the model is not open yet")) {}

absl::Status ServedModel::Open() {
  if (owned_ == nullptr) {
    absl::StatusOr<std::unique_ptr<Classifier>> opened;
    const absl::Status thrown =
        Guarded([&] { opened = Classifier::Open(path_, options_); });
    if (!opened.ok()) {
      const std::scoped_lock lock(mutex_);
      return failure_ = thrown.ok() ? opened.status() : thrown;
    }
    owned_ = *std::move(opened);
    classifier_ = owned_.get();
  }
  // Kept through a failure, or a damaged text model would draw the mail to it.
  if (const auto info = owned_->Describe(/*full=*/false); info.ok()) {
    const ModelOptions& options = info->options;
    may_take_mail_ =
        options.profile != Profile::kText && options.kind != Kind::kTable;
  }
  return absl::OkStatus();
}

void ServedModel::SaveRecentVerdicts() {
  const RecentVerdicts recent = traffic_.recent();
  if (recent != saved_ && recent.Save(path_).ok()) saved_ = recent;
}

absl::StatusOr<Classifier*> ServedModel::classifier() const {
  if (Classifier* open = classifier_) return open;
  const std::scoped_lock lock(mutex_);
  return failure_;
}

absl::Status ServedModel::Health() const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  return open->Health();
}

absl::StatusOr<ModelInfo> ServedModel::Describe(bool full) const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  TAMIS_ASSIGN_OR_RETURN(ModelInfo info, open->Describe(full));
  traffic_.recent().Warn(&info);
  return info;
}

absl::StatusOr<std::string> ServedModel::Token() const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  return open->Token();
}

std::vector<absl::StatusOr<Receipt>> ServedModel::ApplyUnlessStalled(
    Classifier* classifier, std::span<const Change> changes) {
  const Clock::time_point start = Clock::now();
  if (start < stalled_at_ + kStallTime) return {changes.size(), stall_};
  std::vector<absl::StatusOr<Receipt>> receipts = classifier->Apply(changes);
  const auto failed = std::ranges::find_if(receipts, [](const auto& one) {
    return absl::IsUnavailable(one.status());
  });
  if (failed != receipts.end() && Clock::now() > start + kStallTime) {
    stall_ = failed->status();
    stalled_at_ = Clock::now();
  }
  return receipts;
}

std::vector<absl::StatusOr<Receipt>> ServedModel::Apply(
    std::span<const Change> changes) {
  const absl::StatusOr<Classifier*> open = classifier();
  if (!open.ok()) return {changes.size(), open.status()};

  Caller self{changes};
  self.receipts.reserve(
      changes.size());  // Nothing may throw once in the queue.
  std::unique_lock lock(mutex_);
  callers_.push_back(&self);
  self.turn.wait(lock, [&] { return self.done || callers_.front() == &self; });
  if (self.done) return std::move(self.receipts);

  const size_t group = callers_.size();
  std::vector<absl::StatusOr<Receipt>> receipts;
  const absl::Status failure = Guarded([&] {
    std::vector<Change> all;
    for (const Caller* caller : callers_) {
      all.insert(all.end(), caller->changes.begin(), caller->changes.end());
    }
    lock.unlock();
    receipts = ApplyUnlessStalled(*open, all);
  });
  if (!lock.owns_lock()) lock.lock();

  auto next = std::make_move_iterator(receipts.begin());
  for (size_t i = 0; i < group; ++i, callers_.pop_front()) {
    Caller* caller = callers_.front();
    if (failure.ok()) {
      caller->receipts.assign(next, next + std::ssize(caller->changes));
      next += std::ssize(caller->changes);
    } else {
      caller->receipts.assign(caller->changes.size(), failure);
    }
    caller->done = true;
    caller->turn.notify_one();
  }
  if (!callers_.empty()) callers_.front()->turn.notify_one();
  return std::move(self.receipts);
}

}  // namespace tamis
