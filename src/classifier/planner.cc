#include "classifier/planner.h"

#include "classifier/lesson_maker.h"
#include "tamis/settings.h"
#include "util/status.h"

namespace tamis {
namespace {

bool IsSelected(const Lesson& lesson, const Selector& selector) {
  return (!selector.batch || lesson.batch == *selector.batch) &&
         (!selector.user || lesson.user == *selector.user) &&
         (!selector.since || lesson.head.time >= *selector.since) &&
         (!selector.until || lesson.head.time < *selector.until) &&
         (!selector.id || HasName(lesson, *selector.id)) &&
         (!selector.automatic || lesson.is(Lesson::kAutomatic));
}

}  // namespace

Planner::Planner(const State& state, Spool* spool, std::vector<Record>* records)
    : state_(state),
      ledger_(state.ledger()),
      spool_(spool),
      records_(records),
      labels_(state.options()) {
  for (const Ledger::Label& label : ledger_.labels()) {
    if (label.counted > 0) labels_.Fix(label.name);
  }
}

absl::Status Planner::Expect(const ModelOptions& options) {
  TAMIS_RETURN_IF_ERROR(CheckSameModel(state_.options(), options));
  if (state_.options().profile != Profile::kUndecided ||
      options.profile == Profile::kUndecided) {
    return absl::OkStatus();
  }
  ModelOptions settled = state_.options();
  settled.profile = options.profile;
  TAMIS_ASSIGN_OR_RETURN(
      records_->emplace_back(),
      spool_->Add(RecordType::kOptions, FormatOptions(settled)));
  return absl::OkStatus();
}

absl::Status Planner::UseLabel(std::string_view label) {
  if (ledger_.labels().size() + kMaxLabels > kMaxLabelNumbers) {
    return Unavailable("too many labels have come and gone since a replay");
  }
  return labels_.Use(label);
}

absl::StatusOr<Planner::Decision> Planner::Learn(const Record& record,
                                                 bool copy) {
  Lesson lesson = Lesson::From(record);
  const Version version = {labels_.Spelling(lesson.label),
                           lesson.is(Lesson::kAutomatic)};
  const uint64_t document = lesson.head.document;
  if (copy && ledger_.Find({document, lesson.head.uid}) != Ledger::kNone) {
    return Decision{Outcome::kKnown, version.label};
  }

  Outcome outcome = Outcome::kLearned;
  bool counts = true;
  if (copy || !lesson.is(Lesson::kObservation)) {
    std::optional<Version> current;
    if (const auto planned = learned_.find(document);
        planned != learned_.end()) {
      current = planned->second;
    } else if (const Ledger::Entry* entry = ledger_.Current(document)) {
      current = {ledger_.labels()[entry->label].name, entry->automatic()};
    }
    if (current && current->label == version.label) {
      outcome = Outcome::kKnown;
      // A person's word is kept even when it only confirms a routine job's.
      counts = current->automatic && !version.automatic;
    } else if (current) {
      counts = current->automatic || !version.automatic;
      outcome = counts ? Outcome::kRelabelled : Outcome::kSkipped;
    }
    if (counts) learned_[document] = version;
  }

  if (counts || copy) {
    records_->push_back(record);
    if (lesson.label != version.label) {
      lesson.label = version.label;
      TAMIS_ASSIGN_OR_RETURN(records_->back(), lesson.AddTo(spool_));
    }
  }
  return Decision{outcome, version.label};
}

const Ledger::Entry* Planner::LatestWithContent(uint64_t content,
                                                bool without_id) {
  const std::span<const uint32_t> entries = ledger_.WithContent(content);
  for (size_t& searched = searched_[{content, without_id}];
       searched < entries.size();) {
    const Ledger::Entry& entry =
        ledger_.entries()[entries[entries.size() - ++searched]];
    if (without_id && (entry.flags & Lesson::kObservation) == 0) continue;
    if (entry.counted() && !forgotten_.contains(entry.document)) return &entry;
  }
  return nullptr;
}

Planner::Decision Planner::Forget(const Lesson& lesson, bool or_without_id) {
  const Ledger::Entry* entry = ledger_.Current(lesson.head.document);
  if (entry == nullptr && (or_without_id || lesson.is(Lesson::kObservation))) {
    entry = LatestWithContent(lesson.head.content,
                              !lesson.is(Lesson::kObservation));
  }
  if (entry == nullptr || !forgotten_.insert(entry->document).second) {
    return {Outcome::kUnknown, {}};
  }
  ledger_.AppendVersions(entry->document, &removals_);
  return {Outcome::kForgotten, ledger_.labels()[entry->label].name};
}

void Planner::Undo(const Selector& selector, Report* report) {
  absl::flat_hash_set<uint64_t> uids;
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (entry.gone() || !IsSelected(Lesson::From(entry.record), selector) ||
        (selector.disputed && !state_.model().Disputes(entry.trace))) {
      continue;
    }
    uids.insert(entry.uid);
    forgotten_.insert(entry.document);
  }
  // In the ledger's order, so that no version counts again just to be removed.
  absl::flat_hash_set<uint64_t> survivors;
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (entry.gone() || !forgotten_.contains(entry.document)) continue;
    if (selector.id || uids.contains(entry.uid)) {
      removals_.push_back({entry.document, entry.uid});
      ++report
            ->outcomes[ledger_.labels()[entry.label].name][Outcome::kForgotten];
    } else if (uids.contains(ledger_.Current(entry.document)->uid)) {
      survivors.insert(entry.document);
    }
  }
  report->restored = survivors.size();
}

absl::Status Planner::Finish() {
  return spool_->AddRemovals(RecordType::kForget, removals_, records_);
}

}  // namespace tamis
