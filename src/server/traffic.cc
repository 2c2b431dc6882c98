#include "server/traffic.h"

#include <algorithm>

namespace tamis {

void Traffic::CountVerdict(const VerdictNote& verdict,
                           std::chrono::nanoseconds took) {
  const auto [status, label, probability, unfamiliar] = verdict;
  const auto row = static_cast<size_t>(std::ranges::find(kStatuses, status) -
                                       kStatuses.begin());
  const auto bucket = static_cast<size_t>(
      std::ranges::lower_bound(kLatencyBoundsMicros, took.count() / 1000) -
      kLatencyBoundsMicros.begin());
  const bool flagged = status == "sure" && label == "spam";
  const bool could_be_flagged = (status == "sure" || status == "unsure") &&
                                (label == "spam" || label == "ham");

  const std::scoped_lock lock(mutex_);
  ++counts_.verdicts[row];
  ++counts_.latencies[bucket];
  counts_.total_time += took;
  if (flagged) ++counts_.spam;
  if (could_be_flagged) counts_.recent.Add(flagged);
  if (label.empty()) return;
  counts_.unfamiliar.Add(unfamiliar);
  auto known = counts_.labels.find(label);
  if (known == counts_.labels.end())
    known = counts_.labels.emplace(label, 0).first;
  ++known->second;
}

void Traffic::CountChange(const absl::StatusOr<Receipt>& receipt) {
  const std::scoped_lock lock(mutex_);
  ++(receipt.ok() ? counts_.outcomes[static_cast<size_t>(receipt->outcome)]
                  : counts_.failed_changes);
}

Traffic::Counts Traffic::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

RecentVerdicts Traffic::recent() const {
  const std::scoped_lock lock(mutex_);
  return counts_.recent;
}

}  // namespace tamis
