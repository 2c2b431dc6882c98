#include "classifier/changes.h"

#include "absl/container/flat_hash_set.h"
#include "classifier/lesson_maker.h"
#include "classifier/planner.h"
#include "classifier/writer.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

struct Request {
  absl::StatusOr<Record> lesson;
  Result before;
  absl::StatusOr<Receipt> receipt;
};

absl::StatusOr<Record> Stage(const Featurizer& featurizer, const Change& change,
                             Spool* spool) {
  const LessonMaker maker(change.options);
  TAMIS_RETURN_IF_ERROR(maker.Check());
  const std::string_view label = Trim(change.label.value_or(""));
  TAMIS_RETURN_IF_ERROR(CheckName("label", label));
  TAMIS_ASSIGN_OR_RETURN(const Lesson lesson,
                         maker.Make(featurizer, change.document, label, 0));
  return lesson.AddTo(spool);
}

void Score(const Store& store, const Record& lesson, Result* result) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return;
  view.state->model().Decide(Lesson::From(lesson).features, result);
}

std::optional<double> Probability(const Result& result,
                                  const std::string& label) {
  if (result.label.empty() || label.empty()) return std::nullopt;
  return result.ProbabilityOf(label);
}

absl::StatusOr<Receipt> Decide(const Change& change, const Record& record,
                               Planner* planner) {
  Planner::Decision decision{};
  if (change.label) {
    TAMIS_RETURN_IF_ERROR(planner->UseLabel(*change.label));
    planner->KeepSpelling(*change.label);
    TAMIS_ASSIGN_OR_RETURN(decision, planner->Learn(record, /*copy=*/false));
  } else {
    decision =
        planner->Forget(Lesson::From(record), change.options.or_without_id);
  }
  return Receipt{decision.outcome, std::string(decision.label)};
}

}  // namespace

size_t RunLength(std::span<const Change> changes) {
  absl::flat_hash_set<std::string_view> contents;
  size_t run = 0;
  for (const Change& change : changes) {
    const Document& document = change.document;
    if (change.label.has_value() != changes[0].label.has_value() ||
        (document.type != Document::Type::kRow &&
         !contents.insert(document.content).second)) {
      break;
    }
    ++run;
  }
  return run;
}

void ApplyTogether(Store* store, std::shared_ptr<const Featurizer> featurizer,
                   std::span<const Change> changes,
                   std::vector<absl::StatusOr<Receipt>>* receipts) {
  const bool learning = changes[0].label.has_value();
  if (learning && featurizer->options().profile == Profile::kUndecided) {
    featurizer = *Featurizer::Make(featurizer->OptionsFor(changes[0].document));
  }
  Spool spool;
  std::vector<Request> requests(changes.size());
  for (size_t i = 0; i < changes.size(); ++i) {
    Request& request = requests[i];
    request.lesson = Stage(*featurizer, changes[i], &spool);
    if (request.lesson.ok()) Score(*store, *request.lesson, &request.before);
  }

  const auto plan = [&](const State& state,
                        std::vector<Record>* records) -> absl::Status {
    Planner planner(state, &spool, records);
    if (learning) TAMIS_RETURN_IF_ERROR(planner.Expect(featurizer->options()));
    const size_t preamble = records->size();
    for (size_t i = 0; i < changes.size(); ++i) {
      Request& request = requests[i];
      request.receipt = request.lesson.ok()
                            ? Decide(changes[i], *request.lesson, &planner)
                            : request.lesson.status();
    }
    // A lesson that was refused does not decide the profile.
    if (records->size() == preamble) records->clear();
    return planner.Finish();
  };
  const absl::Status written = Write(store, plan, WriteMode::kEvents).status();

  Result after;
  for (Request& request : requests) {
    if (!written.ok()) {
      request.receipt = request.lesson.ok() ? written : request.lesson.status();
    }
    if (request.receipt.ok()) {
      Score(*store, *request.lesson, &after);
      request.receipt->before =
          Probability(request.before, request.receipt->label);
      request.receipt->after = Probability(after, request.receipt->label);
    }
    receipts->push_back(std::move(request.receipt));
  }
}

}  // namespace tamis
