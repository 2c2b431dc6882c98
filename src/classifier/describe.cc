#include "classifier/describe.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace tamis {
namespace {

constexpr size_t kRecentLessons = 1000;

std::optional<double> RecentAccuracy(const Ledger& ledger) {
  const std::span<const Ledger::Entry> entries = ledger.entries();
  double right = 0;
  double scored = 0;
  for (const Ledger::Entry& entry :
       entries.last(std::min(entries.size(), kRecentLessons))) {
    if (!entry.counted() || entry.trace.bin == Trace::kUnscored) continue;
    ++scored;
    right += entry.trace.bin > 0 ? 1 : 0;
  }
  return scored > 0 ? std::optional(right / scored) : std::nullopt;
}

}  // namespace

ModelInfo Summarize(const State& state) {
  const Ledger& ledger = state.ledger();
  ModelInfo info;
  info.options = state.options();
  info.format_version = kFormatVersion;
  for (const Ledger::Label& label : ledger.labels()) {
    if (label.counted > 0) info.lessons[label.name] = label.counted;
  }
  state.model().learner().Describe(&info);
  info.memory_bytes = state.model().learner().MemoryBytes();
  info.disk_bytes = ledger.kept_bytes();
  info.retired = state.retired();
  info.not_ready = state.judge().not_ready();
  info.one_sided = ledger.OneSidedLabel();
  info.recent_accuracy = RecentAccuracy(ledger);
  return info;
}

std::vector<BatchInfo> ListBatches(const Ledger& ledger) {
  std::vector<BatchInfo> batches;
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
    ++batch.lessons[ledger.labels()[entry.label].name];
  }
  return batches;
}

}  // namespace tamis
