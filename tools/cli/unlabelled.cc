#include "cli/unlabelled.h"

#include "cli/inputs.h"
#include "cli/models.h"
#include "output/text.h"
#include "tamis/settings.h"

namespace tamis::cli {
namespace {

void TellReport(Report report, bool dry_run) {
  const uint64_t texts = report.totals[Outcome::kLearned];
  Tell(fmt::format("{} {} unlabelled text{}", dry_run ? "would read" : "read",
                   texts, texts == 1 ? "" : "s"));
  if (const uint64_t earlier = report.totals[Outcome::kForgotten]) {
    Tell(fmt::format(" in place of the batch's earlier {}", earlier));
  }
  for (const auto& [outcome, name] : {std::pair(Outcome::kKnown, "repeated"),
                                      std::pair(Outcome::kBlank, "blank")}) {
    if (const uint64_t count = report.totals[outcome]; count > 0) {
      Tell(fmt::format(", and left out {} {}", count, name));
    }
  }
  Tell("\n");
  if (report.guessing) {
    Tell(fmt::format("guesses: {}\n", FormatGuessing(*report.guessing)));
  }
  if (report.retired > 0) {
    Say(
        fmt::format("{} texts or old lessons retired, to stay within "
                    "--max-memory and --max-disk",
                    report.retired));
  }
}

}  // namespace

absl::Status LearnUnlabelled(const Arguments& arguments) {
  for (const char* const option : {"label", "label-from-folder"}) {
    if (arguments.Has(option)) {
      return BadUsage("give --unlabelled or --{}, not both", option);
    }
  }
  const auto opened = OpenModel(arguments, true);
  if (absl::IsNotFound(opened.status())) {
    return BadUsage(
        "there is no model yet to guess labels with: first learn some labelled "
        "texts, or make it with 'tamis init --from builtin:sentiment'");
  }
  TAMIS_RETURN_IF_ERROR(opened.status());
  Classifier* const classifier = opened->get();
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions options,
                         ModelOptionsFrom(arguments, classifier->options()));
  TAMIS_RETURN_IF_ERROR(CheckSameModel(classifier->options(), options));
  const bool dry_run = arguments.Has("dry-run");
  if (!dry_run &&
      FormatOptions(options) != FormatOptions(classifier->options())) {
    TAMIS_RETURN_IF_ERROR(ChangeOptions(options, classifier));
  }
  TAMIS_ASSIGN_OR_RETURN(const InputOptions inputs,
                         InputOptionsFrom(arguments, *classifier));

  const LessonOptions lessons = {.batch = arguments.Get("batch", "unlabelled"),
                                 .user = arguments.Get("user"),
                                 .automatic = arguments.Has("automatic"),
                                 .unlabelled = true};
  const auto batch = classifier->NewBatch(lessons);
  Progress progress("reading");
  Problems problems;
  BatchFiller filler([&] { return batch.get(); }, /*labelled=*/false, &progress,
                     &problems);
  TAMIS_RETURN_IF_ERROR(ReadInputs(arguments.operands, inputs, &filler));
  TAMIS_RETURN_IF_ERROR(filler.Flush());
  progress.SetActivity("guessing");
  TAMIS_ASSIGN_OR_RETURN(const Report report,
                         batch->Commit({.dry_run = dry_run}));
  TellReport(report, dry_run);
  if (report.guessing) {
    Tell(fmt::format("batch: {}\n", lessons.batch));
    MaintainAfterChange(arguments, classifier, false);
  }
  return problems.Conclude();
}

}  // namespace tamis::cli
