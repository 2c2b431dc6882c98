#ifndef TAMIS_CLASSIFIER_CHANGES_H_
#define TAMIS_CLASSIFIER_CHANGES_H_

#include <chrono>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "classifier/scorer.h"
#include "store/store.h"
#include "tamis/classifier.h"

namespace tamis {

// Learns and forgets documents as they come. Each thread reads and scores its
// own, and threads that are ready at the same time share one write to disk.
// Thread-safe.
class ChangeQueue {
 public:
  // Both must outlive the queue.
  ChangeQueue(Store* store, const Scorer* scorer)
      : store_(store), scorer_(scorer) {}

  // As in Classifier.
  std::vector<absl::StatusOr<Receipt>> Apply(std::span<const Change> changes);

 private:
  using Clock = std::chrono::steady_clock;
  struct Run;

  absl::Status Stage(Run* run);
  absl::Status Commit(Run* run);
  absl::Status WriteUnlessStalled(std::span<Run* const> runs);

  Store* const store_;
  const Scorer* const scorer_;

  // Held from staging to writing by a lesson that may decide the profile, since
  // that says how the next ones are to be read.
  std::mutex first_lesson_mutex_;

  std::mutex mutex_;
  // The first run in the queue commits the compatible runs behind it.
  std::deque<Run*> waiting_;
  // Only the first of waiting_ touches these.
  absl::Status stall_;
  Clock::time_point stalled_at_ = Clock::time_point::min();
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_CHANGES_H_
