#include "store/schedule.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "store/budget.h"

namespace tamis {
namespace {

// A replay is due when one lesson in this many has changed, so that the total
// cost stays linear. A change of one in kBulkPeriod at once gets its own.
constexpr uint64_t kReplayPeriod = 8;
constexpr uint64_t kMinChanges = 4;
constexpr uint64_t kBulkPeriod = 32;
// Live lessons teach a new label poorly beside labels that have been fitted. So
// a change that brings one counts this many times.
constexpr uint64_t kNewLabelFactor = 32;

// Lessons that no longer count leave rows behind, and stay on the disk. A
// replay is due when they come to this part of those that count.
constexpr uint64_t kWastePart = 4;
constexpr uint64_t kMinWastedBytes = uint64_t{64} << 10;

// A process that scores one message checks all reports since the last replay.
constexpr uint64_t kMinNewReports = 4096;

// Each process that learns has to apply the records past the snapshot. An
// update is due when they come to this many bytes, or to this part of the last
// update if that is more, which bounds the bytes written for each lesson.
constexpr uint64_t kMinUnsavedBytes = uint64_t{64} << 10;
constexpr uint64_t kUnsavedPart = 4;
// A process that only scores saves what it has applied for the next one. So
// that a stream of lessons cannot wear out the disk, that is held to this rate.
constexpr int64_t kScoringBytesPerSecond = 100000;

bool IsBulk(const ChangeSize& change, const Ledger& ledger) {
  const uint64_t changed = change.added + change.removed_fitted;
  const uint64_t others = ledger.pool(false).lessons - change.removed_fitted;
  return (changed > 1 && changed >= others / kBulkPeriod) ||
         (change.new_label && change.added > 1 &&
          change.added >= others / kNewLabelFactor / kBulkPeriod) ||
         (change.lessons > 2 && change.bytes > kMaxEventBytes);
}

bool HasChangedEnough(const LabelBook& labels) {
  uint64_t changes = 0;
  uint64_t lessons = 0;
  for (const LabelBook::Label& label : labels.all()) {
    changes += label.changes();
    lessons += label.own_lessons();
  }
  if (changes < kMinChanges) return false;
  const auto is_enough = [](uint64_t changed, uint64_t all) {
    return changed >= std::max(kMinChanges, all / kReplayPeriod);
  };
  // One large label must not hold back the fitting of all the others.
  const LabelBook::Label& largest = *std::ranges::max_element(
      labels.all(), {}, &LabelBook::Label::own_lessons);
  return is_enough(changes, lessons) ||
         is_enough(changes - largest.changes(),
                   lessons - largest.own_lessons());
}

bool IsDue(const State& state) {
  const Model& model = state.model();
  return state.format_version() < kFormatVersion || model.is_stale() ||
         model.labels().size() > 2 * kMaxLabels ||
         HasChangedEnough(model.labels()) ||
         model.reports().changes() >=
             std::max(kMinNewReports,
                      model.reports().fitted() / kReplayPeriod) ||
         state.wasted_bytes() >=
             std::max(kMinWastedBytes,
                      state.ledger().all().counted_bytes / kWastePart);
}

}  // namespace

ChangeSize ChangeSize::Of(std::span<const Record> records,
                          const Ledger& ledger) {
  absl::flat_hash_set<std::string_view> known;
  for (const Ledger::Label& label : ledger.labels()) {
    if (label.counted > 0) known.insert(label.name);
  }
  ChangeSize change;
  for (const Record& record : records) {
    if (record.type() == RecordType::kLesson) {
      const Lesson lesson = Lesson::From(record);
      ++change.lessons;
      change.bytes += record.bytes().size();
      change.added += lesson.reach == Reach::kEveryone ? 1 : 0;
      ForEachLabel(lesson.labels, [&](std::string_view label) {
        change.new_label = change.new_label || !known.contains(label);
      });
    } else if (record.type() == RecordType::kForget) {
      for (const Removal& removal : RemovalsIn(record)) {
        const Ledger::Entry& entry = ledger.entries()[ledger.Find(removal)];
        ++change.lessons;
        change.bytes += entry.bytes;
        // Taking back a live lesson leaves nothing for a replay to put right.
        change.removed_fitted += entry.trace.fitted() ? 1 : 0;
      }
    }
  }
  return change;
}

Replay WhenToReplay(const State& state, const ChangeSize& change) {
  if (IsBulk(change, state.ledger())) return Replay::kNow;
  if (!IsDue(state)) return Replay::kNotYet;
  return IsBloated(state) ? Replay::kNow : Replay::kDue;
}

bool IsSnapshotDue(uint64_t unsaved_bytes, uint64_t update_bytes) {
  return unsaved_bytes >
         std::max(kMinUnsavedBytes, update_bytes / kUnsavedPart);
}

bool IsScoringSnapshotDue(int64_t seconds_since_last, int64_t its_bytes) {
  return std::abs(seconds_since_last) >= its_bytes / kScoringBytesPerSecond;
}

}  // namespace tamis
