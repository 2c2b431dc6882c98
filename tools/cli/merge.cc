#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status RunMerge(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  const Progress progress("merging");
  auto classifier = OpenModel(arguments, /*changes=*/true);
  if (absl::IsNotFound(classifier.status())) {
    TAMIS_ASSIGN_OR_RETURN(const ModelOptions options,
                           Classifier::OptionsOf(arguments.operands));
    TAMIS_RETURN_IF_ERROR(CreateIfMissing(path, options).status());
    classifier = OpenModel(arguments, /*changes=*/true);
  }
  TAMIS_RETURN_IF_ERROR(classifier.status());
  TAMIS_ASSIGN_OR_RETURN(const Report report,
                         (*classifier)->Merge(arguments.operands));
  TellOutcomes(report, **classifier, /*learning=*/true, /*dry_run=*/false);
  MaintainAfterChange(arguments, classifier->get(), /*one_document=*/false);
  return absl::OkStatus();
}

}  // namespace

Command MergeCommand() {
  return {
      "merge",
      "Add the lessons of other models or exports; repeating it adds nothing",
      "-m MODEL OTHER...",
      "  tamis merge -m all shard-1 shard-2 backup.tamis\n",
      {{"Options", {kDirectoryOption, kSharedLogOption}}},
      1,
      kAnyNumber,
      RunMerge};
}

}  // namespace tamis::cli
