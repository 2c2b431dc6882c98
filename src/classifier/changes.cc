#include "classifier/changes.h"

#include <algorithm>
#include <condition_variable>

#include "absl/container/flat_hash_set.h"
#include "classifier/lesson_maker.h"
#include "classifier/planner.h"
#include "classifier/writer.h"
#include "util/guarded.h"
#include "util/status.h"

namespace tamis {
namespace {

// When a write fails only after this long, as while another process holds the
// lock, those that follow get the same answer at once for as long again. Were
// each to wait in its turn, a queue of them would take minutes.
constexpr auto kStallTime = std::chrono::seconds(1);

Example ExampleOf(const Change& change) {
  return {change.document, change.label.value_or(""), change.labels,
          change.weight};
}

absl::StatusOr<Record> MakeLesson(const Featurizer& featurizer,
                                  const Change& change, Spool* spool) {
  const LessonMaker maker(change.options);
  TAMIS_RETURN_IF_ERROR(maker.Check());
  if (change.options.unlabelled) {
    return BadUsage("unlabelled texts are learned in a Batch");
  }
  const ModelOptions& options = featurizer.options();
  std::string buffer;
  LessonMaker::Labelling labelling;
  if (change.label) {
    TAMIS_ASSIGN_OR_RETURN(labelling, LessonMaker::LabellingOf(
                                          ExampleOf(change), options, &buffer));
  }
  Featurizer::Reader reader(featurizer);
  TAMIS_ASSIGN_OR_RETURN(
      const Lesson lesson,
      maker.Make(&reader, options, change.document, labelling, 0));
  return lesson.AddTo(spool);
}

// Scores a lesson's document as its user sees it.
void Score(const Store& store, const Record& record, Result* result) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return;
  Lesson lesson = Lesson::From(record);
  lesson.features.user = lesson.user;
  view.state->model().Decide(lesson.features, result);
}

std::optional<double> Probability(const Result& result,
                                  const std::string& label) {
  if (result.label.empty() || label.empty()) return std::nullopt;
  return result.ProbabilityOf(label);
}

absl::StatusOr<Receipt> Decide(const Change& change, const Record& record,
                               Planner* planner) {
  const Lesson lesson = Lesson::From(record);
  Planner::Decision decision{};
  if (change.label) {
    if (lesson.weight != 0) {
      TAMIS_RETURN_IF_ERROR(planner->UseLabels(lesson.labels));
      planner->KeepSpelling(lesson.labels);
    }
    TAMIS_ASSIGN_OR_RETURN(decision,
                           planner->Learn(record, change.options.corrects));
  } else {
    decision = planner->Forget(lesson, change.options.or_without_id);
  }
  Receipt receipt = {.outcome = decision.outcome,
                     .labels = SplitLabels(decision.labels),
                     .personal = decision.personal};
  if (!receipt.labels.empty()) receipt.label = receipt.labels[0];
  if (decision.outcome == Outcome::kRelabelled) {
    receipt.previous = SplitLabels(decision.previous);
  }
  return receipt;
}

// How many of the first changes can be made together: they all learn or all
// forget, and no text or message comes twice, so that its receipts tell of one
// change each.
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

}  // namespace

// Changes of one caller that are made together.
struct ChangeQueue::Run {
  struct Request {
    absl::StatusOr<Record> lesson;
    Result before;
    absl::StatusOr<Receipt> receipt;
  };

  bool learning() const { return changes[0].label.has_value(); }

  std::span<const Change> changes;
  std::unique_lock<std::mutex> first_lesson;  // If it may decide the profile.
  std::shared_ptr<const Featurizer> featurizer;
  Spool spool;
  std::vector<Request> requests;  // One for each change.

  std::optional<absl::Status> written;
  std::condition_variable turn;
};

std::vector<absl::StatusOr<Receipt>> ChangeQueue::Apply(
    std::span<const Change> changes) {
  std::vector<absl::StatusOr<Receipt>> receipts;
  Result after;
  while (receipts.size() < changes.size()) {
    const std::span<const Change> rest = changes.subspan(receipts.size());
    Run run;
    run.changes = rest.first(RunLength(rest));
    if (const absl::Status staged = Stage(&run); !staged.ok()) {
      receipts.insert(receipts.end(), run.changes.size(), staged);
      continue;
    }
    const absl::Status written = Commit(&run);
    for (auto& [lesson, before, receipt] : run.requests) {
      if (!written.ok()) receipt = lesson.ok() ? written : lesson.status();
      if (receipt.ok()) {
        Score(*store_, *lesson, &after);
        receipt->was_flagged = before.flagged;
        receipt->before = Probability(before, receipt->label);
        receipt->after = Probability(after, receipt->label);
      }
      receipts.push_back(std::move(receipt));
    }
  }
  return receipts;
}

absl::Status ChangeQueue::Stage(Run* run) {
  std::shared_ptr<const Featurizer>& featurizer = run->featurizer;
  TAMIS_ASSIGN_OR_RETURN(featurizer, scorer_->featurizer());
  if (run->learning() && featurizer->options().profile == Profile::kUndecided) {
    run->first_lesson = std::unique_lock(first_lesson_mutex_);
    TAMIS_ASSIGN_OR_RETURN(featurizer, scorer_->featurizer());
    const auto first =
        std::ranges::find_if(run->changes, [&](const Change& change) {
          return LessonMaker(change.options)
              .IsLearnable(*featurizer, ExampleOf(change));
        });
    if (first != run->changes.end()) {
      featurizer = *Featurizer::Make(featurizer->OptionsFor(first->document));
    }
  }
  for (const Change& change : run->changes) {
    Run::Request& request = run->requests.emplace_back();
    request.lesson = MakeLesson(*featurizer, change, &run->spool);
    if (request.lesson.ok()) Score(*store_, *request.lesson, &request.before);
  }
  return absl::OkStatus();
}

// Returns once the run has been written, by this thread or another.
absl::Status ChangeQueue::Commit(Run* run) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(run);  // From here on nothing may throw.
  run->turn.wait(lock, [&] { return run->written || waiting_[0] == run; });
  if (run->written) return *run->written;

  const auto end = std::ranges::find_if(waiting_, [run](const Run* other) {
    return other->learning() != run->learning() ||
           other->featurizer->options() != run->featurizer->options();
  });
  auto count = end - waiting_.begin();
  absl::Status written;
  written.Update(Guarded([&] {
    const std::vector<Run*> runs(waiting_.begin(), end);
    lock.unlock();
    written = WriteUnlessStalled(runs);
  }));
  if (!lock.owns_lock()) lock.lock();
  // The next write is more urgent than the answers to this one.
  if (count < std::ssize(waiting_)) waiting_[count]->turn.notify_one();
  for (; count > 0; --count, waiting_.pop_front()) {
    waiting_[0]->written = written;
    waiting_[0]->turn.notify_one();
  }
  return written;
}

absl::Status ChangeQueue::WriteUnlessStalled(std::span<Run* const> runs) {
  Run& leader = *runs[0];
  const auto plan = [&](const State& state,
                        std::vector<Record>* records) -> absl::Status {
    Planner planner(state, &leader.spool, records);
    if (leader.learning()) {
      TAMIS_RETURN_IF_ERROR(planner.Expect(leader.featurizer->options()));
    }
    const size_t preamble = records->size();
    for (Run* run : runs) {
      for (size_t i = 0; i < run->changes.size(); ++i) {
        auto& [lesson, before, receipt] = run->requests[i];
        receipt = lesson.ok() ? Decide(run->changes[i], *lesson, &planner)
                              : lesson.status();
      }
    }
    // A lesson that was refused does not decide the profile.
    if (records->size() == preamble) records->clear();
    return planner.Finish();
  };
  const Clock::time_point start = Clock::now();
  if (start < stalled_at_ + kStallTime) return stall_;
  absl::Status written = Write(store_, plan).status();
  if (absl::IsUnavailable(written) && Clock::now() > start + kStallTime) {
    stall_ = written;
    stalled_at_ = Clock::now();
  }
  return written;
}

}  // namespace tamis
