#include "cli/pipeline.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>

#include "cli/inputs.h"

namespace tamis::cli {
namespace {

struct Job {
  ItemRun run;
  std::string output;
  std::vector<absl::Status> problems;
  bool done = false;
};

constexpr size_t kItemsPrepared = 32;

// The reading thread is one of the workers: it takes a job itself whenever the
// others have enough waiting, and it prints the finished ones.
class Runner final : public ItemSink {
 public:
  Runner(const Pipeline& pipeline, Problems* problems)
      : pipeline_(pipeline), problems_(problems) {
    // Results on the terminal are progress enough.
    if (isatty(STDOUT_FILENO) == 0) progress_.emplace("working");
  }

  absl::Status Start(std::string_view name) override {
    std::error_code error;
    piped_ = name.empty() || std::filesystem::is_fifo(name, error);
    return absl::OkStatus();
  }

  absl::Status Add(Item* item) override {
    if (pipeline_.admit) TAMIS_RETURN_IF_ERROR(pipeline_.admit(*item));
    if (!filling_->run.Add(item)) return absl::OkStatus();
    // Small inputs never start a thread.
    while (workers_.size() + 1 < pipeline_.threads) {
      workers_.emplace_back(
          [this](const std::stop_token& stop) { Serve(stop); });
    }
    Submit();
    return Advance(/*max_waiting=*/2 * workers_.size(),
                   /*max_unprinted=*/8 * pipeline_.threads);
  }

  absl::Status Idle() override {
    if (!filling_->run.items().empty()) Submit();
    return Advance(0, 0);
  }

  void Note(std::string_view text) override { Say(text); }

 private:
  void Submit() {
    if (piped_ && pipeline_.refresh) pipeline_.refresh();
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(filling_.get());
    unprinted_.push_back(std::move(filling_));
    if (spare_.empty()) spare_.push_back(std::make_unique<Job>());
    filling_ = std::move(spare_.back());
    spare_.pop_back();
    changed_.notify_all();
  }

  // Does the next waiting job, with the lock released meanwhile.
  void Work(std::unique_lock<std::mutex>* lock) {
    Job* job = waiting_.front();
    waiting_.pop_front();
    lock->unlock();
    for (std::span<const Item> rest = job->run.items(); !rest.empty();) {
      const auto items = rest.first(std::min(rest.size(), kItemsPrepared));
      rest = rest.subspan(items.size());
      if (pipeline_.prepare) pipeline_.prepare(items);
      for (const Item& item : items) {
        const absl::Status status = pipeline_.format(item, &job->output);
        if (!status.ok()) job->problems.push_back(item.Locate(status));
      }
    }
    lock->lock();
    job->done = true;
    changed_.notify_all();
  }

  void Serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      Work(&lock);
    }
  }

  absl::Status Advance(size_t max_waiting, size_t max_unprinted) {
    std::unique_lock lock(mutex_);
    while (true) {
      if (!unprinted_.empty() && unprinted_.front()->done) {
        spare_.push_back(std::move(unprinted_.front()));
        unprinted_.pop_front();
        lock.unlock();
        TAMIS_RETURN_IF_ERROR(Deliver(spare_.back().get()));
        lock.lock();
      } else if (waiting_.size() > max_waiting) {
        Work(&lock);
      } else if (unprinted_.size() > max_unprinted) {
        changed_.wait(lock);
      } else {
        return absl::OkStatus();
      }
    }
  }

  absl::Status Deliver(Job* job) {
    for (const absl::Status& problem : job->problems)
      problems_->Report(problem);
    if (progress_) progress_->Count(job->run.items().size());
    absl::Status status = Print(job->output);
    job->run.Clear();
    job->output.clear();
    job->problems.clear();
    job->done = false;
    return status;
  }

  const Pipeline& pipeline_;
  Problems* const problems_;
  std::optional<Progress> progress_;

  // The reading thread's alone.
  bool piped_ = false;
  std::unique_ptr<Job> filling_ = std::make_unique<Job>();
  std::deque<std::unique_ptr<Job>> unprinted_;
  std::vector<std::unique_ptr<Job>> spare_;

  std::mutex mutex_;  // Guards waiting_ and each job's `done`.
  std::condition_variable_any changed_;
  std::deque<Job*> waiting_;
  std::vector<std::jthread> workers_;  // They stop before the jobs go.
};

}  // namespace

absl::Status RunPipeline(std::span<const std::string> paths,
                         const InputOptions& options, const Pipeline& pipeline,
                         Problems* problems) {
  Runner runner(pipeline, problems);
  const absl::Status read = ReadInputs(paths, options, &runner);
  // What came before a bad file is still printed.
  const absl::Status printed = runner.Idle();
  return read.ok() ? printed : read;
}

}  // namespace tamis::cli
