#include "classifier/repeats.h"

#include <algorithm>
#include <utility>

#include "classifier/lesson_maker.h"
#include "tamis/settings.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// Fewer rows with new ids may repeat earlier texts by chance.
constexpr size_t kFewestRefusedWithIds = 10;

}  // namespace

absl::StatusOr<Repeats::Found> Repeats::Find(const Source& source) {
  const size_t size = source.lessons.size();
  const bool with_ids = source.fingerprint == 0;
  Found found = {std::vector<bool>(size)};
  if (overlap_ == Batch::Overlap::kAgain ||
      (with_ids && !MayHaveGotIds(source))) {
    return found;
  }
  ReadLedger();
  const bool only_new = overlap_ == Batch::Overlap::kOnlyNew;
  if (!with_ids &&
      (!met_.insert(source.fingerprint).second ||
       (!only_new && fingerprints_.contains(source.fingerprint)))) {
    return Found{std::vector<bool>(size, true), /*whole_file=*/true};
  }
  std::vector<bool> matched =
      with_ids ? MatchWithIds(source) : MatchWithoutIds(source);
  if (only_new) return Found{std::move(matched)};
  const auto known = static_cast<size_t>(std::ranges::count(matched, true));
  if (2 * known <= size) return found;
  return WithRemedy(
      "overlap",
      BadData("{}: {} of its {} rows are already lessons, so nothing was "
              "learned. Say whether to learn only the new ones, or to count "
              "them all again",
              source.name, known, size));
}

void Repeats::ReadLedger() {
  if (std::exchange(has_read_ledger_, true)) return;
  const Ledger& ledger = state_.ledger();
  for (const Ledger::Entry& entry : ledger.entries()) {
    if (entry.gone() || !entry.listed()) continue;
    // Only the head is read: the record is unchecked, and so are its sizes.
    const Lesson::Head head = Lesson::HeadOf(entry.record);
    fingerprints_.insert(head.source);
    if (!entry.counted()) continue;
    const auto count = [&](std::string_view labels) {
      Copies& copies = copies_[Hash(labels, ContentKey(head))];
      ++copies.all;
      copies.without_id += entry.observation ? 1 : 0;
    };
    // They may have been learned before there was a map.
    const std::string_view labels = ledger.LabelsOf(entry);
    const std::string_view mapped = MappedLabel(state_.options(), labels);
    count(labels);
    if (mapped != labels) count(mapped);
  }
}

const Repeats::CopiesByKey::value_type* Repeats::CopiesOf(
    const Lesson& lesson) const {
  const std::string_view labels = planner_->Spelling(lesson.labels);
  auto known = copies_.find(Hash(labels, ContentKey(lesson.head)));
  // Its text may have been learned before there were cells beside it.
  if (known == copies_.end()) {
    known = copies_.find(Hash(labels, TextKey(lesson.head)));
  }
  return known == copies_.end() ? nullptr : &*known;
}

// Whether its rows could be lessons that were learned without ids. The output
// of `score` gives ids to such rows.
bool Repeats::MayHaveGotIds(const Source& source) const {
  return !source.name.empty() &&
         (source.lessons.size() >= kFewestRefusedWithIds ||
          overlap_ == Batch::Overlap::kOnlyNew) &&
         std::ranges::any_of(
             state_.ledger().entries(), [](const Ledger::Entry& entry) {
               return entry.observation && entry.counted() && entry.listed();
             });
}

// Matches each row that has no id with a lesson of its own, if it can.
std::vector<bool> Repeats::MatchWithoutIds(const Source& source) const {
  std::vector<bool> matched(source.lessons.size());
  if (copies_.empty()) return matched;
  absl::flat_hash_map<uint64_t, uint64_t> used;
  for (size_t i = 0; i < matched.size(); ++i) {
    const Lesson lesson = Lesson::From(source.lessons[i]);
    const auto* const known = lesson.observation ? CopiesOf(lesson) : nullptr;
    matched[i] = known != nullptr && ++used[known->first] <= known->second.all;
  }
  return matched;
}

// Matches each row that has a new id with a lesson that has none. New rows
// repeat stock phrases too, so nothing matches unless most of the file is texts
// that the model has just once.
std::vector<bool> Repeats::MatchWithIds(const Source& source) const {
  std::vector<bool> matched(source.lessons.size());
  absl::flat_hash_map<uint64_t, uint64_t> used;
  absl::flat_hash_map<uint64_t, bool> documents;
  size_t rare = 0;
  // Of the rows that are one lesson, the last has the label that counts.
  for (size_t i = matched.size(); i-- > 0;) {
    const Lesson lesson = Lesson::From(source.lessons[i]);
    const auto [document, added] = documents.try_emplace(lesson.head.document);
    const auto* const known = added ? CopiesOf(lesson) : nullptr;
    if (known != nullptr &&
        state_.ledger().Current(lesson.head.document) == nullptr &&
        ++used[known->first] <= known->second.without_id) {
      document->second = true;
      rare += known->second.all == 1 ? 1 : 0;
    }
    matched[i] = document->second;
  }
  return 2 * rare > documents.size() ? matched
                                     : std::vector<bool>(matched.size());
}

}  // namespace tamis
