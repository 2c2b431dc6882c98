#include "server/traffic.h"

#include <fmt/format.h>

#include <algorithm>

#include "mail/user.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Texts have drifted when the model knows less than this part of what it would
// know of texts like its lessons. Held-out texts of public corpora are above
// 0.9.
constexpr double kLeastFamiliarPart = 0.8;
// Fewer texts than this could be so by chance.
constexpr uint64_t kLeastTexts = 200;

// Whether a person has just reported spam that the model did not flag.
bool IsMiss(const Change& change, const absl::StatusOr<Receipt>& receipt) {
  return receipt.ok() && receipt->label == "spam" && !receipt->was_flagged &&
         !change.options.automatic &&
         (receipt->outcome == Outcome::kLearned ||
          receipt->outcome == Outcome::kRelabelled);
}

}  // namespace

void Traffic::CountVerdict(const VerdictNote& verdict,
                           std::chrono::nanoseconds took) {
  const auto [status, label, probability, unfamiliar, flagged] = verdict;
  const auto row = static_cast<size_t>(std::ranges::find(kStatuses, status) -
                                       kStatuses.begin());
  const auto bucket = static_cast<size_t>(
      std::ranges::lower_bound(kLatencyBoundsMicros, took.count() / 1000) -
      kLatencyBoundsMicros.begin());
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

void Traffic::CountChange(const Change& change,
                          const absl::StatusOr<Receipt>& receipt) {
  const std::scoped_lock lock(mutex_);
  if (IsMiss(change, receipt)) {
    const MailUser user = MailUser::Of(change.options.user);
    // What the model took for ham may be good mail that this user has junked.
    if (!IsPostmaster(user.Name()) && receipt->before.value_or(0) < 0.5) {
      counts_.recent.AddDoubtfulMiss(Hash(user.local));
    } else {
      counts_.recent.AddMiss();
    }
  }
  ++(receipt.ok() ? counts_.outcomes[static_cast<size_t>(receipt->outcome)]
                  : counts_.failed_changes);
}

void Traffic::Warn(ModelInfo* info) const {
  const std::scoped_lock lock(mutex_);
  counts_.recent.Warn(info);
  if (info->options.profile != Profile::kText || !info->not_ready.empty() ||
      !info->expected_unfamiliar || counts_.unfamiliar.count < kLeastTexts) {
    return;
  }
  const double familiar = 1 - counts_.unfamiliar.mean;
  const double expected = 1 - *info->expected_unfamiliar;
  if (familiar >= kLeastFamiliarPart * expected) return;
  info->warnings.push_back(fmt::format(
      "recent texts are unlike the lessons: the model knows {:.0f}% of their "
      "words and phrases, against {:.0f}% for texts like its lessons. Label "
      "some of them",
      100 * familiar, 100 * expected));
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
