#include "classifier/planner.h"

#include <fmt/ranges.h>

#include <set>

#include "classifier/lesson_maker.h"
#include "classifier/selection.h"
#include "mail/user.h"
#include "model/copies.h"
#include "tamis/settings.h"
#include "util/hash.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Counts have room for a hundred times this.
constexpr double kMaxTotalWeight = 1e10;

// A report is contested unless the shared model gives its label this much. Even
// odds will not do, since a user's first few reports can bring it that far.
constexpr double kSupportingProbability = 2.0 / 3;

bool IsOf(const Ledger::Entry& entry, std::string_view mail_user) {
  return Verify(entry).ok() && MailUser::Of(mail_user).Matches(MailUser::Of(
                                   Lesson::From(entry.record).user));
}

}  // namespace

void Planner::Decision::AddTo(Report* report, uint64_t times) const {
  ForEachLabel(labels, [&](std::string_view label) {
    report->outcomes[std::string(label)][outcome] += times;
  });
  report->totals[outcome] += times;
  if (personal) report->personal += times;
}

Planner::Planner(const State& state, Spool* spool, std::vector<Record>* records)
    : state_(state),
      ledger_(state.ledger()),
      spool_(spool),
      records_(records),
      labels_(state.options()),
      allowance_(&ledger_),
      weight_(InLessons(state.model().labels().weight())) {
  for (const Ledger::Label& label : ledger_.labels()) {
    if (label.counted > 0 && !label.name.empty()) labels_.Fix(label.name);
  }
}

absl::Status Planner::Expect(const ModelOptions& options) {
  TAMIS_RETURN_IF_ERROR(CheckSameModel(state_.options(), options));
  if (state_.model().labels().size() + kMaxLabels + 1 > kMaxLabelNumbers) {
    return Unavailable("too many labels have come and gone since a replay");
  }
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

absl::Status Planner::UseLabels(std::string_view labels) {
  return labels_.UseAll(labels);
}

void Planner::KeepSpelling(std::string_view labels) {
  for (const std::string& label : SplitLabels(labels)) labels_.Fix(label);
}

std::string_view Planner::Spelling(std::string_view labels) {
  const auto [place, added] = spellings_.try_emplace(ToAbsl(labels));
  if (added) {
    std::set<std::string_view> spelled;
    ForEachLabel(labels, [&](std::string_view label) {
      spelled.insert(labels_.Spelling(label));
    });
    place->second = fmt::to_string(fmt::join(spelled, {&kLabelSeparator, 1}));
  }
  return place->second;
}

std::optional<Planner::Version> Planner::Current(uint64_t document) const {
  if (const auto planned = learned_.find(document); planned != learned_.end()) {
    return planned->second;
  }
  const Ledger::Entry* const entry = ledger_.Current(document);
  if (entry == nullptr) return std::nullopt;
  return Version{ledger_.LabelsOf(*entry),
                 Lesson::WeightOf(entry->record),
                 entry->automatic(),
                 entry->reach != Reach::kUser,
                 Lesson::HeadOf(entry->record).row_size > 0,
                 Lesson::HeadOf(entry->record).content,
                 Lesson::HeadOf(entry->record).time};
}

// Stores a lesson if it becomes the current version of its document.
// `record` is the same lesson, if there is such a record already.
absl::StatusOr<Planner::Decision> Planner::AddVersion(const Lesson& lesson,
                                                      const Record& record,
                                                      bool always_stored) {
  const Version version = {lesson.labels,
                           lesson.weight,
                           lesson.origin == Origin::kJob,
                           lesson.reach != Reach::kUser,
                           !lesson.features.row.empty(),
                           lesson.head.content,
                           lesson.head.time};
  Decision decision = {
      lesson.weight == 0 ? Outcome::kSkipped : Outcome::kLearned,
      lesson.labels};
  bool counts = true;
  if (always_stored || !lesson.observation) {
    const std::optional<Version> current = Current(lesson.head.document);
    if (current && current->labels == version.labels &&
        current->weight == version.weight &&
        current->content == version.content) {
      decision.outcome = Outcome::kKnown;
      // A person's word is kept even when it only confirms a routine job's, and
      // so is the postmaster's after a user's, since those may be undone.
      counts = !version.automatic &&
               (current->automatic || (current->has_row && !version.has_row));
    } else if (current) {
      counts = current->automatic || !version.automatic;
      if (!counts) {
        decision.outcome = Outcome::kSkipped;
      } else if (current->weight > 0) {
        decision.outcome =
            version.weight == 0 ? Outcome::kForgotten : Outcome::kRelabelled;
      }
      decision.previous = current->labels;
    }
    if (counts) learned_[lesson.head.document] = version;
  }
  if (!counts && !always_stored) return decision;
  if ((weight_ += InLessons(lesson.weight)) > kMaxTotalWeight) {
    return OverLimit(
        "the weights of a model's lessons may add up to {:g}; scale them down",
        kMaxTotalWeight);
  }
  if (record.data() != nullptr) {
    records_->push_back(record);
  } else {
    TAMIS_ASSIGN_OR_RETURN(records_->emplace_back(), lesson.AddTo(spool_));
  }
  return decision;
}

absl::StatusOr<Planner::Decision> Planner::Learn(const Record& record,
                                                 bool corrects) {
  Lesson lesson = Lesson::From(record);
  if (lesson.weight == 0) {
    // Only a row with an id can be a correction.
    if (lesson.observation || state_.options().profile == Profile::kMail)
      return Decision{Outcome::kSkipped, lesson.labels};
    return LeaveOut(lesson);
  }
  if (IsBlank(lesson, state_.options()))
    return Decision{Outcome::kBlank, lesson.labels};
  const std::string_view written =
      std::exchange(lesson.labels, Spelling(lesson.labels));
  if (state_.options().kind != Kind::kTable && !lesson.features.row.empty()) {
    return AddReport(lesson);
  }
  if (corrects) return Correct(lesson);
  return AddVersion(lesson, written == lesson.labels ? record : Record(),
                    false);
}

absl::StatusOr<Planner::Decision> Planner::Copy(const Record& record) {
  Lesson lesson = Lesson::From(record);
  const std::string_view written =
      std::exchange(lesson.labels, Spelling(lesson.labels));
  if (ledger_.Find({lesson.head.document, lesson.head.uid}) != Ledger::kNone) {
    return Decision{Outcome::kKnown, lesson.labels};
  }
  return AddVersion(lesson, written == lesson.labels ? record : Record(), true);
}

absl::StatusOr<Planner::Decision> Planner::CopyLeftOut(const Lesson& lesson) {
  const std::optional<Version> current = Current(lesson.head.document);
  if (ledger_.Find({lesson.head.document, lesson.head.uid}) != Ledger::kNone ||
      (current && !current->automatic && current->time > lesson.head.time)) {
    return Decision{Outcome::kSkipped, lesson.labels};
  }
  return LeaveOut(lesson);
}

// A row that is corrected to count for nothing gets a version of weight 0, so
// that undoing the correction brings back the version before.
absl::StatusOr<Planner::Decision> Planner::LeaveOut(const Lesson& lesson) {
  const Decision skipped = {Outcome::kSkipped, lesson.labels};
  const std::optional<Version> current = Current(lesson.head.document);
  if (!current) return skipped;
  Lesson empty = lesson;
  empty.weight = 0;
  empty.features = {};
  empty.observation = false;       // It has a version to replace.
  empty.labels = current->labels;  // Its own may be none of the model's.
  empty.head.content = current->content;
  TAMIS_ASSIGN_OR_RETURN(const Decision decision,
                         AddVersion(empty, {}, /*always_stored=*/false));
  return decision.outcome == Outcome::kForgotten ? decision : skipped;
}

// The entries that have the lesson's content, or that the model takes for the
// same text, as when only the case differs. Some come twice.
std::vector<uint32_t> Planner::CopiesOf(const Lesson& lesson) const {
  const auto same = ledger_.WithContent(lesson.head.content);
  std::vector<uint32_t> copies(same.begin(), same.end());
  const ModelOptions& options = state_.options();
  if (options.kind != Kind::kCorrected || options.profile != Profile::kText) {
    return copies;
  }
  for (const uint32_t i :
       ledger_.WithFingerprint(Fingerprint(lesson.features))) {
    const Ledger::Entry& entry = ledger_.entries()[i];
    if (!entry.personal() || (Verify(entry).ok() &&
                              Lesson::From(entry.record).user == lesson.user)) {
      copies.push_back(i);
    }
  }
  return copies;
}

// Makes the lesson a version of each document that is a copy of it.
absl::StatusOr<Planner::Decision> Planner::Correct(Lesson lesson) {
  const Lesson given = lesson;
  std::optional<Decision> all;
  for (const uint32_t i : CopiesOf(given)) {
    const Ledger::Entry& entry = ledger_.entries()[i];
    if (!entry.counted() || !entry.listed() || entry.reach != given.reach) {
      continue;
    }
    lesson.head.document = entry.document;
    lesson.head.content = Lesson::HeadOf(entry.record).content;
    lesson.head.names = Lesson::HeadOf(entry.record).names;
    lesson.head.uid = Mix(given.head.uid, entry.document);
    lesson.weight = Lesson::WeightOf(entry.record);
    lesson.observation = entry.observation;
    if (Current(entry.document)->labels == lesson.labels) {
      if (!all) all = {Outcome::kKnown, lesson.labels};
    } else {
      TAMIS_ASSIGN_OR_RETURN(all,
                             AddVersion(lesson, {}, /*always_stored=*/true));
    }
  }
  if (all) return *all;
  return AddVersion(given, {}, /*always_stored=*/false);
}

// Stores what a user says of a message: for them, and perhaps for everyone.
absl::StatusOr<Planner::Decision> Planner::AddReport(Lesson lesson) {
  if (lesson.reach == Reach::kEveryone && IsPostmaster(lesson.user)) {
    lesson.features.row = {};
    return AddVersion(lesson, {}, false);
  }
  const Model& model = state_.model();
  const std::optional<SpamLeads> leads =
      model.SpamLeadsOf(lesson.features.vector);
  Signature signature = *Signature::In(lesson.features.row);
  signature.leads = leads.value_or(SpamLeads());
  lesson.features.row = BytesOf(signature);
  if (lesson.reach == Reach::kUser) return AddVersion(lesson, {}, false);

  Lesson own = lesson;
  own.features.vector = {};
  own.head.document = Mix(lesson.head.document, Hash(lesson.user));
  const std::optional<Version> shared = Current(lesson.head.document);
  const std::optional<Version> earlier = Current(own.head.document);
  const bool agrees = shared && shared->labels == lesson.labels;
  if (earlier && earlier->labels == lesson.labels &&
      (agrees || !earlier->shared)) {
    return Decision{Outcome::kKnown, lesson.labels, {}, !earlier->shared};
  }
  // Only these two labels have an effect for one user alone.
  if (!agrees && leads && (lesson.labels == kSpam || lesson.labels == kHam)) {
    Result verdict;
    model.Decide({lesson.features.vector}, &verdict);
    // A model that is not ready contradicts nothing. One that leans to spam may
    // do so only since this user junked the sender.
    own.contested = lesson.contested =
        verdict.certainty != Certainty::kNotReady &&
        (verdict.ProbabilityOf(lesson.labels) < kSupportingProbability ||
         (shared && !shared->automatic) ||
         (!verdict.flagged && allowance_.JunksAgain(own)));
  }
  const bool held_back = own.contested && !allowance_.Admit(own);
  own.reach = held_back ? Reach::kUser : Reach::kUserAndEveryone;
  Decision decision = {earlier ? Outcome::kRelabelled : Outcome::kLearned,
                       lesson.labels, earlier ? earlier->labels : "",
                       held_back};
  if (!held_back) {
    // It is kept beside another user's equal report, which may be undone.
    const bool always_stored = agrees && shared->has_row;
    TAMIS_ASSIGN_OR_RETURN(const Decision for_everyone,
                           AddVersion(lesson, {}, always_stored));
    // A user who changes their mind has relabelled, whatever the site knew.
    if (!earlier || for_everyone.outcome != Outcome::kKnown)
      decision = for_everyone;
  } else {
    // Users may always take back what they have said, and what a routine job
    // has guessed from their inbox.
    std::vector<Removal> versions;
    ledger_.AppendVersions(lesson.head.document, &versions);
    for (const Removal& version : versions) {
      const Ledger::Entry& entry = ledger_.entries()[ledger_.Find(version)];
      if (entry.automatic() || IsOf(entry, lesson.user)) Remove(entry);
    }
  }
  TAMIS_RETURN_IF_ERROR(AddVersion(own, {}, /*always_stored=*/true).status());
  learned_[own.head.document] = {own.labels, own.weight, false, !held_back};
  return decision;
}

const Ledger::Entry* Planner::LatestWithContent(uint64_t content,
                                                bool without_id) {
  const std::span<const uint32_t> entries = ledger_.WithContent(content);
  for (size_t& searched = searched_[{content, without_id}];
       searched < entries.size();) {
    const Ledger::Entry& entry =
        ledger_.entries()[entries[entries.size() - ++searched]];
    if (without_id && !entry.observation) continue;
    if (entry.counted() && entry.listed() &&
        !forgotten_.contains(entry.document)) {
      return &entry;
    }
  }
  return nullptr;
}

// Returns false if it is to be removed already.
bool Planner::Remove(const Ledger::Entry& entry) {
  if (!removed_.emplace(entry.document, entry.uid).second) return false;
  removals_.push_back({entry.document, entry.uid});
  return true;
}

// Removes what one user has taught of a message, or else all users' reports of
// it.
Planner::Decision Planner::ForgetReports(const Lesson& lesson, bool of_all) {
  Decision decision = {Outcome::kUnknown};
  for (const uint32_t i : ledger_.WithContent(lesson.head.content)) {
    const Ledger::Entry& entry = ledger_.entries()[i];
    if (!entry.gone() &&
        (of_all ? entry.personal() : IsOf(entry, lesson.user)) &&
        Remove(entry)) {
      decision = {Outcome::kForgotten, ledger_.LabelsOf(entry)};
    }
  }
  return decision;
}

// Removes the unlabelled copies of a text, and returns whether there were any.
bool Planner::RemoveUnlabelled(uint64_t content) {
  if (ledger_.pool(false).counted == ledger_.pool(false).listed) return false;
  const size_t before = removals_.size();
  for (const uint32_t i : ledger_.WithContent(content)) {
    const Ledger::Entry& entry = ledger_.entries()[i];
    if (entry.origin == Origin::kGuess && !entry.gone() &&
        forgotten_.insert(entry.document).second) {
      ledger_.AppendVersions(entry.document, &removals_);
    }
  }
  return removals_.size() > before;
}

Planner::Decision Planner::Forget(const Lesson& lesson, bool or_without_id) {
  Decision decision = {Outcome::kUnknown};
  const ModelOptions& options = state_.options();
  if (options.profile == Profile::kMail && !options.per_user) {
    if (!IsPostmaster(lesson.user)) return ForgetReports(lesson, false);
    if (ledger_.pool(true).lessons > 0) decision = ForgetReports(lesson, true);
  }
  if (RemoveUnlabelled(lesson.head.content)) decision = {Outcome::kForgotten};
  const Ledger::Entry* entry = ledger_.Current(lesson.head.document);
  if (entry == nullptr && (or_without_id || lesson.observation)) {
    entry = LatestWithContent(lesson.head.content, !lesson.observation);
  }
  if (entry == nullptr || !forgotten_.insert(entry->document).second) {
    return decision;
  }
  ledger_.AppendVersions(entry->document, &removals_);
  return {Outcome::kForgotten, ledger_.LabelsOf(*entry)};
}

absl::Status Planner::Undo(const Selector& selector, Report* report) {
  TAMIS_ASSIGN_OR_RETURN(const absl::flat_hash_set<uint64_t> uids,
                         SelectLessons(state_, selector));
  // An id stands for a whole document.
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (selector.id && !entry.gone() && uids.contains(entry.uid))
      forgotten_.insert(entry.document);
  }
  const auto goes = [&](const Ledger::Entry& entry) {
    return uids.contains(entry.uid) || forgotten_.contains(entry.document);
  };
  // The users' own halves of reports count only if they were all there was.
  Report halves;
  uint64_t restored = 0;
  std::vector<bool> in_use(ledger_.labels().size());
  const auto use_labels = [&](const Ledger::Entry& entry) {
    for (const uint32_t c : ledger_.lists()[entry.list].labels)
      in_use[c] = true;
  };
  // In the ledger's order, so that no version counts again just to be removed.
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (entry.gone()) continue;
    if (!goes(entry)) {
      if (entry.counted()) use_labels(entry);
      continue;
    }
    removals_.push_back({entry.document, entry.uid});
    Decision{Outcome::kForgotten, ledger_.LabelsOf(entry)}.AddTo(
        entry.reach == Reach::kUserAndEveryone ? &halves : report);
    if (!entry.current()) continue;
    const uint32_t next = ledger_.CurrentWithout(entry.document, goes);
    if (next == Ledger::kNone) continue;
    const Ledger::Entry& returning = ledger_.entries()[next];
    if (Lesson::WeightOf(returning.record) == 0) continue;
    use_labels(returning);
    if (returning.listed()) ++restored;
  }
  if (report->totals.empty()) *report = halves;
  report->restored = restored;
  if (restored > 0 &&
      static_cast<size_t>(std::ranges::count(in_use, true)) > 2 * kMaxLabels) {
    return OverLimit(
        "that would bring back far more than the limit of {} labels; undo the "
        "earlier lessons first",
        kMaxLabels);
  }
  return absl::OkStatus();
}

absl::Status Planner::Finish() {
  return spool_->AddRemovals(RecordType::kForget, removals_, records_);
}

}  // namespace tamis
