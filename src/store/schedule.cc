#include "store/schedule.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace tamis {
namespace {

// A replay is due when one lesson in this many has changed. Lessons that are
// sorted by label pull the model their way, and so are mixed in sooner.
constexpr uint64_t kMixedPeriod = 8;
constexpr uint64_t kSortedPeriod = 32;
constexpr uint64_t kMinChanges = 4;
constexpr uint64_t kMinWaste = 64;
constexpr size_t kMaxMarks = 64;
constexpr int kStreakWindow = 256;

}  // namespace

void Schedule::Note(const Ledger& ledger, uint32_t entry, int sign) {
  const Ledger::Entry& noted = ledger.entries()[entry];
  if (entry < fitted() && !noted.personal()) {
    lost_ += sign < 0 ? 1 : 0;
    return;
  }
  waste_ += sign < 0 ? 1 : 0;
  if (noted.personal()) {
    if (entry >= mixed()) unmixed_ += static_cast<uint64_t>(sign);
    return;
  }
  later_.resize(ledger.labels().size());
  later_[noted.label] += static_cast<uint64_t>(sign);
}

bool Schedule::IsUndone(const Ledger& ledger) const {
  if (marks_.size() < 2) return false;
  const std::vector<Ledger::Entry>& entries = ledger.entries();
  return std::all_of(entries.rbegin(), entries.rend() - marks_.back().cause,
                     [](const Ledger::Entry& entry) { return entry.gone(); });
}

bool Schedule::HasChangedEnough(const Ledger& ledger) const {
  const uint64_t later =
      std::accumulate(later_.begin(), later_.end(), uint64_t{0});
  const uint64_t size = ledger.kept_shared();
  if (later + lost_ >= std::max(kMinChanges, size / kMixedPeriod)) return true;
  return later >= std::max(kMinChanges, size / kSortedPeriod) &&
         std::ranges::max(later_) * 10 > later * 9 &&
         ledger.labels().size() > 1;
}

bool Schedule::NeedsMixing(const Ledger& ledger) const {
  return unmixed_ >= std::max(kMinMixedLessons, ledger.kept() / kSortedPeriod);
}

bool Schedule::IsDue(const Ledger& ledger) const {
  return IsUndone(ledger) || HasChangedEnough(ledger) || NeedsMixing(ledger) ||
         waste_ >= std::max(kMinWaste, ledger.kept() / 2);
}

int Schedule::Streak(const Ledger& ledger, uint32_t entry) const {
  const std::vector<Ledger::Entry>& entries = ledger.entries();
  if (entries[entry].personal()) return 0;
  int streak = 0;
  int seen = 0;
  for (uint32_t i = entry; i-- > fitted() && seen < kStreakWindow;) {
    const Ledger::Entry& earlier = entries[i];
    if (!earlier.counted() || earlier.personal()) continue;
    if (earlier.label != entries[entry].label) break;
    ++seen;
    streak += earlier.trace.corrections[0].step != 0 ? 1 : 0;
  }
  return streak;
}

bool Schedule::IsBulk(const Ledger& ledger, uint64_t count) {
  return count > 1 && count >= ledger.kept_shared() / kSortedPeriod;
}

Schedule Schedule::Next(const Ledger& ledger, uint32_t added,
                        bool afresh) const {
  const auto size = static_cast<uint32_t>(ledger.entries().size());
  Schedule next;
  if (afresh) {
    next.marks_ = {{size, 0}};
    return next;
  }
  next.marks_ = marks_;
  const std::span<const Ledger::Entry> entries = ledger.entries();
  const bool bulk =
      !std::ranges::all_of(entries.last(added), &Ledger::Entry::personal);
  if (bulk) {
    next.Push({size, size - added});
    return next;
  }
  if (IsUndone(ledger)) {
    while (next.IsUndone(ledger)) next.marks_.pop_back();
    return next;
  }
  // The cause is the latest lesson that is left. If that has been fitted, there
  // were only removals, and the same entries are fitted again.
  const auto latest = [&](bool personal) -> std::optional<uint32_t> {
    for (uint32_t i = size; i-- > fitted();) {
      if (!entries[i].gone() && entries[i].personal() == personal) return i;
    }
    return std::nullopt;
  };
  if (const auto cause = latest(false); cause && HasChangedEnough(ledger)) {
    next.Push({size, *cause});
  } else if (const auto last = latest(true);
             last && (added > 0 || NeedsMixing(ledger))) {
    next.Push({fitted(), *last});
  }
  return next;
}

void Schedule::Push(const Mark& mark) {
  if (marks_.size() == kMaxMarks) marks_.erase(marks_.begin());
  marks_.push_back(mark);
}

Schedule Schedule::Compacted(const Ledger& ledger) const {
  std::vector<uint32_t> kept_before = {0};
  kept_before.reserve(ledger.entries().size() + 1);
  for (const Ledger::Entry& entry : ledger.entries()) {
    kept_before.push_back(kept_before.back() + (entry.gone() ? 0 : 1));
  }
  Schedule compacted;
  for (const Mark& mark : marks_) {
    compacted.marks_.push_back(
        {kept_before[mark.fitted], kept_before[mark.cause]});
  }
  return compacted;
}

void Schedule::Save(Encoder* out) const { out->PutArray<Mark>(marks_); }

void Schedule::Load(Decoder* in) {
  const std::span<const Mark> marks = in->GetArray<Mark>();
  marks_.assign(marks.begin(), marks.end());
}

void Schedule::Recount(const Ledger& ledger) {
  const auto size = static_cast<uint32_t>(ledger.entries().size());
  for (Mark& mark : marks_) {
    mark = {std::min(mark.fitted, size), std::min(mark.cause, size)};
  }
  lost_ = waste_ = unmixed_ = 0;
  later_.assign(ledger.labels().size(), 0);
  for (uint32_t i = 0; i < size; ++i) {
    Note(ledger, i, 1);
    if (ledger.entries()[i].gone()) Note(ledger, i, -1);
  }
}

}  // namespace tamis
