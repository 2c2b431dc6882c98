#include "absl/time/clock.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "output/text.h"
#include "tamis/settings.h"
#include "util/hash.h"

namespace tamis::cli {
namespace {

// The model to learn into. A missing one is made only when there is a lesson
// for it, so that a mistaken command leaves nothing behind.
class Pupil {
 public:
  explicit Pupil(const Arguments& arguments) : arguments_(arguments) {}

  absl::Status Find() {
    absl::StatusOr<std::unique_ptr<Classifier>> opened =
        OpenModel(arguments_, true);
    if (absl::IsNotFound(opened.status()) &&
        !SharedLogUrl(arguments_).empty() && !dry_run()) {
      // The shared log has the options, if it has anything.
      TAMIS_ASSIGN_OR_RETURN(options_, ModelOptionsFrom(arguments_));
      TAMIS_RETURN_IF_ERROR(
          CreateIfMissing(*ModelPath(arguments_), options_).status());
      opened = OpenModel(arguments_, true);
    }
    if (absl::IsNotFound(opened.status())) {
      TAMIS_ASSIGN_OR_RETURN(options_, ModelOptionsFrom(arguments_));
      return absl::OkStatus();
    }
    TAMIS_ASSIGN_OR_RETURN(classifier_, std::move(opened));
    TAMIS_ASSIGN_OR_RETURN(
        options_, ModelOptionsFrom(arguments_, classifier_->options()));
    return CheckSameModel(classifier_->options(), options_);
  }

  absl::Status Open() {
    if (classifier_ == nullptr && dry_run()) {
      TAMIS_ASSIGN_OR_RETURN(classifier_, Classifier::InMemory(options_));
    } else if (classifier_ == nullptr) {
      TAMIS_RETURN_IF_ERROR(
          CreateIfMissing(*ModelPath(arguments_), options_).status());
      TAMIS_RETURN_IF_ERROR(Find());
    }
    if (dry_run() ||
        FormatOptions(options_) == FormatOptions(classifier_->options())) {
      return absl::OkStatus();
    }
    return ChangeOptions(options_, classifier_.get());
  }

  absl::StatusOr<InputOptions> Inputs() const {
    // Only a model that has columns can check a file against them.
    return classifier_ != nullptr && options_.kind == Kind::kTable
               ? InputOptionsFrom(arguments_, *classifier_)
               : InputOptionsFrom(arguments_, options_);
  }

  bool dry_run() const { return arguments_.Has("dry-run"); }
  Classifier* classifier() const { return classifier_.get(); }

 private:
  const Arguments& arguments_;
  ModelOptions options_;
  std::unique_ptr<Classifier> classifier_;
};

absl::StatusOr<Batch::Overlap> OverlapFrom(const Arguments& arguments) {
  if (arguments.Has("again") && arguments.Has("only-new")) {
    return BadUsage("give --only-new or --again, not both");
  }
  if (arguments.Has("again")) return Batch::Overlap::kAgain;
  return arguments.Has("only-new") ? Batch::Overlap::kOnlyNew
                                   : Batch::Overlap::kRefuse;
}

std::string FreshBatchName() {
  return fmt::format(
      "{}-{:04x}",
      absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()),
      RandomId() & 0xffff);
}

absl::Status TellState(const Classifier& classifier) {
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier.Describe(/*full=*/false));
  Tell(FormatColumnTypes(info));
  if (!info.not_ready.empty())
    Say("the model is not ready: it " + info.not_ready);
  return absl::OkStatus();
}

absl::Status Run(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const Batch::Overlap overlap, OverlapFrom(arguments));
  Pupil pupil(arguments);
  TAMIS_RETURN_IF_ERROR(pupil.Find());
  TAMIS_ASSIGN_OR_RETURN(InputOptions inputs, pupil.Inputs());
  inputs.need_labels = true;

  const LessonOptions lessons = {arguments.Get("batch", FreshBatchName()),
                                 arguments.Get("user"),
                                 arguments.Has("automatic")};
  std::unique_ptr<Batch> batch;
  const auto open = [&]() -> absl::StatusOr<Batch*> {
    TAMIS_RETURN_IF_ERROR(pupil.Open());
    batch = pupil.classifier()->NewBatch(lessons);
    return batch.get();
  };
  Progress progress("reading");
  Problems problems;
  TAMIS_ASSIGN_OR_RETURN(
      const uint64_t count,
      FillBatch(arguments, inputs, open, &progress, &problems));
  if (batch == nullptr) {
    TAMIS_RETURN_IF_ERROR(problems.Conclude());
    TAMIS_RETURN_IF_ERROR(open().status());
  }
  progress.SetActivity("learning");
  TAMIS_ASSIGN_OR_RETURN(const Report report,
                         batch->Commit({overlap, pupil.dry_run()}));
  batch = nullptr;
  TellOutcomes(report, /*learning=*/true, pupil.dry_run());
  if (!pupil.dry_run()) {
    if (count > 1) Tell(fmt::format("batch: {}\n", lessons.batch));
    MaintainAfterChange(arguments, pupil.classifier(), count <= 1);
    TAMIS_RETURN_IF_ERROR(TellState(*pupil.classifier()));
  }
  return problems.Conclude();
}

}  // namespace

Command LearnCommand() {
  return {
      "learn",
      "Learn labelled documents, all of them or none",
      "-m MODEL [OPTION]... INPUT...",
      "  tamis learn -m spam --label-from-folder ~/Maildir\n"
      "  tamis learn -m spam --label spam - < message.eml\n"
      "  tamis learn -m reviews --text-column review --label-column stars "
      "export.csv\n"
      "  tamis learn -m iris --kind table --label-column species iris.csv\n",
      {{"Options",
        {kModelOption,
         {"batch", "NAME",
          "a name to undo these lessons by (default: the time)"},
         {"user", "USER", "who gave these lessons"},
         {"automatic", "",
          "a routine job chose the labels, so they never override a person's"},
         {"only-new", "", "of rows without ids, learn those the model lacks"},
         {"again", "",
          "count rows without ids even if they were learned before"},
         {"dry-run", "", "say what would happen, and change nothing"},
         kSharedLogOption}},
       InputOptionGroup(),
       ModelOptionGroup()},
      1,
      kAnyNumber,
      Run};
}

}  // namespace tamis::cli
