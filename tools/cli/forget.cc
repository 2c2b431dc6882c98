#include "cli/inputs.h"
#include "cli/models.h"
#include "util/time.h"

namespace tamis::cli {
namespace {

absl::StatusOr<Report> ForgetInputs(const Arguments& arguments,
                                    Classifier* classifier,
                                    Problems* problems) {
  for (const char* name :
       {"batch", "since", "until", "id", "automatic", "disputed"}) {
    if (arguments.Has(name))
      return BadUsage("give inputs or --{}, not both", name);
  }
  TAMIS_ASSIGN_OR_RETURN(const InputOptions inputs,
                         InputOptionsFrom(arguments, *classifier));
  const std::unique_ptr<Batch> batch =
      classifier->NewBatch({.user = arguments.Get("user")});
  Progress progress("reading");
  BatchFiller filler([&] { return batch.get(); }, /*labelled=*/false, &progress,
                     problems);
  TAMIS_RETURN_IF_ERROR(ReadInputs(arguments.operands, inputs, &filler));
  TAMIS_RETURN_IF_ERROR(filler.Flush());
  return batch->CommitForget(arguments.Has("dry-run"));
}

absl::StatusOr<Report> Undo(const Arguments& arguments,
                            Classifier* classifier) {
  // It is an option for inputs, and would be taken for a narrower selection.
  if (arguments.Has("label"))
    return BadUsage("lessons cannot be undone by label");
  Selector selector = {.batch = arguments.Find("batch"),
                       .user = arguments.Find("user"),
                       .id = arguments.Find("id"),
                       .automatic = arguments.Has("automatic"),
                       .disputed = arguments.Has("disputed")};
  for (const auto& [name, time] : {std::pair("since", &selector.since),
                                   std::pair("until", &selector.until)}) {
    if (!arguments.Has(name)) continue;
    const absl::StatusOr<int64_t> parsed = ParseTime(arguments.Get(name));
    TAMIS_RETURN_IF_ERROR(At(fmt::format("--{}", name), parsed.status()));
    *time = *parsed;
  }
  return classifier->Undo(selector, arguments.Has("dry-run"));
}

absl::Status RunForget(const Arguments& arguments) {
  // An unset variable in a script must not select the lessons of no user.
  for (const char* name : {"batch", "user", "since", "until", "id"}) {
    if (arguments.Has(name) && Trim(arguments.Get(name)).empty()) {
      return BadUsage("--{} is empty, so nothing is forgotten", name);
    }
  }
  TAMIS_RETURN_IF_ERROR(CheckNames(arguments));
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         OpenModel(arguments, /*changes=*/true));
  Problems problems;
  TAMIS_ASSIGN_OR_RETURN(
      Report report,
      arguments.operands.empty()
          ? Undo(arguments, classifier.get())
          : ForgetInputs(arguments, classifier.get(), &problems));
  TellOutcomes(report, *classifier, /*learning=*/false,
               arguments.Has("dry-run"));
  const uint64_t count = report.totals[Outcome::kForgotten];
  if (!arguments.Has("dry-run")) {
    const Progress progress("replaying");
    MaintainAfterChange(arguments, classifier.get(), count <= 1);
  }
  return problems.Conclude();
}

}  // namespace

Command ForgetCommand() {
  return {"forget",
          "Forget documents, or undo the lessons of a batch, a user or a time",
          "-m MODEL [--dry-run] (INPUT... | SELECTION...)",
          "  tamis forget -m spam message.eml\n"
          "  tamis forget -m spam --batch import-march\n"
          "  tamis forget -m spam --dry-run --user bob --since 2d\n"
          "  tamis forget -m spam --user bob --disputed\n",
          {{"Options",
            {kDirectoryOption,
             {"dry-run", "", "say what would happen, and change nothing"},
             kSharedLogOption}},
           {"Selection (lessons that match all that are given)",
            {{"batch", "NAME", "of this batch; 'tamis info' lists them"},
             {"user", "USER", "given by this user"},
             {"since", "TIME",
              "from 2027-01-31, 2027-01-31T09:30:00Z, or 90m, 12h, 7d ago"},
             {"until", "TIME", "before this time"},
             {"id", "ID", "of the document with this id, path or Message-ID"},
             {"automatic", "", "learned with --automatic"},
             {"disputed", "",
              "that the model, without them, clearly labels otherwise"}}},
           InputOptionGroup()},
          0,
          kAnyNumber,
          RunForget};
}

}  // namespace tamis::cli
