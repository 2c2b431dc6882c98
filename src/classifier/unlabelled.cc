#include "classifier/unlabelled.h"

#include "absl/container/flat_hash_set.h"
#include "classifier/describe.h"
#include "classifier/lesson_maker.h"
#include "classifier/planner.h"
#include "classifier/writer.h"
#include "util/status.h"

namespace tamis {
namespace {

// Returns how many texts there are in other batches.
absl::StatusOr<uint64_t> RemoveEarlier(const Ledger& ledger,
                                       std::string_view batch, Spool* spool,
                                       std::vector<Record>* records,
                                       Report* report) {
  std::vector<Removal> removals;
  uint64_t texts = 0;
  for (const Ledger::Entry& entry : ledger.entries()) {
    if (entry.gone() || entry.origin != Origin::kGuess) continue;
    TAMIS_RETURN_IF_ERROR(Verify(entry));
    ++texts;
    if (Lesson::From(entry.record).batch != batch) continue;
    removals.push_back({entry.document, entry.uid});
  }
  if (!removals.empty()) {
    report->totals[Outcome::kForgotten] = removals.size();
    report->outcomes[""][Outcome::kForgotten] = removals.size();
  }
  TAMIS_RETURN_IF_ERROR(
      spool->AddRemovals(RecordType::kForget, removals, records));
  return texts - removals.size();
}

}  // namespace

absl::Status CheckTakesUnlabelled(const Store& store) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return view.failure;
  TAMIS_RETURN_IF_ERROR(CheckAssisted(view.state->options()));
  if (view.state->model().labels().Active().size() >= 2) {
    return absl::OkStatus();
  }
  return BadUsage(
      "the model has nothing to guess labels from: first teach it lessons of "
      "two labels or more, or make it from builtin:sentiment");
}

absl::StatusOr<Report> LearnUnlabelled(Store* store,
                                       const ModelOptions& options,
                                       std::string_view batch,
                                       std::span<const Record> texts,
                                       const Batch::CommitOptions& commit) {
  Report report;
  std::vector<Record> distinct;
  absl::flat_hash_set<uint64_t> documents;
  for (const Record& record : texts) {
    const Lesson text = Lesson::From(record);
    Outcome outcome = Outcome::kBlank;
    if (!IsBlank(text, options)) {
      outcome = documents.insert(text.head.document).second ? Outcome::kLearned
                                                            : Outcome::kKnown;
    }
    if (outcome == Outcome::kLearned) distinct.push_back(record);
    Planner::Decision{outcome}.AddTo(&report);
  }
  // An empty file must not cost the model the texts that it has.
  if (distinct.empty()) return report;

  Spool spool;
  uint64_t expected = 0;  // Texts in all, if none retires.
  const auto plan = [&](const State& state,
                        std::vector<Record>* records) -> absl::Status {
    TAMIS_RETURN_IF_ERROR(Planner(state, &spool, records).Expect(options));
    TAMIS_ASSIGN_OR_RETURN(
        const uint64_t kept,
        RemoveEarlier(state.ledger(), batch, &spool, records, &report));
    expected = kept + distinct.size();
    records->insert(records->end(), distinct.begin(), distinct.end());
    return absl::OkStatus();
  };
  TAMIS_ASSIGN_OR_RETURN(
      report.retired,
      Write(store, plan,
            {.dry_run = commit.dry_run, .stop = commit.stop, .replay = true}));
  if (const Store::View view = store->Read();
      view.state != nullptr && !commit.dry_run) {
    report.guessing = Summarize(*view.state).guessing.value_or(Guessing());
    report.retired += expected - std::min(expected, report.guessing->documents);
  }
  return report;
}

}  // namespace tamis
