#include "classifier/describe.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "model/probes.h"

namespace tamis {
namespace {

constexpr size_t kRecentLessons = 1000;

std::optional<double> RecentAccuracy(const State& state) {
  const std::span<const Ledger::Entry> entries = state.ledger().entries();
  double right = 0;
  double scored = 0;
  for (const Ledger::Entry& entry :
       entries.last(std::min(entries.size(), kRecentLessons))) {
    if (!entry.counted() || entry.trace.lead == 0) continue;
    if (state.model().trusts_only_probes() &&
        !IsProbe(Lesson::HeadOf(entry.record).content)) {
      continue;
    }
    ++scored;
    right += entry.trace.lead > 0 ? 1 : 0;
  }
  return scored > 0 ? std::optional(right / scored) : std::nullopt;
}

}  // namespace

ModelInfo Summarize(const State& state) {
  const Ledger& ledger = state.ledger();
  ModelInfo info;
  info.options = state.options();
  info.format_version = static_cast<int>(state.format_version());
  state.model().Describe(&info);
  // The model knows only the shared ones.
  for (const Ledger::Label& label : ledger.labels()) {
    if (label.counted > 0) info.lessons[label.name] = label.counted;
  }
  info.memory_bytes = state.MemoryBytes();
  info.disk_bytes = ledger.all().bytes;
  info.retired = state.retired();
  info.recent_accuracy = RecentAccuracy(state);
  return info;
}

void ListLessons(const State& state, ModelInfo* info) {
  const Ledger& ledger = state.ledger();
  std::vector<BatchInfo>& batches = info->batches;
  std::map<std::string_view, UserInfo> users;
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Ledger::Entry& entry : ledger.entries()) {
    if (entry.gone()) continue;
    const Lesson lesson = Lesson::From(entry.record);
    const int64_t time = lesson.head.time;
    const auto [place, added] =
        places.try_emplace(lesson.batch, batches.size());
    if (added) {
      batches.push_back({std::string(lesson.batch), time, time, {}, true});
    }
    BatchInfo& batch = batches[place->second];
    batch.first_time = std::min(batch.first_time, time);
    batch.last_time = std::max(batch.last_time, time);
    batch.automatic = batch.automatic && entry.automatic();
    const std::string& label = ledger.labels()[entry.label].name;
    ++batch.lessons[label];

    const uint64_t disputed = state.model().Disputes(entry.trace) ? 1 : 0;
    info->disputed += disputed;
    if (lesson.user.empty()) continue;
    UserInfo& user = users[lesson.user];
    user.last_time = std::max(user.last_time, time);
    ++user.lessons[label];
    user.disputed += disputed;
  }
  for (auto& [name, user] : users) {
    user.name = name;
    info->users.push_back(std::move(user));
  }
  std::ranges::stable_sort(info->users, std::greater(), &UserInfo::disputed);
}

}  // namespace tamis
