#include "cli/console.h"
#include "cli/models.h"
#include "model/recipe.h"

namespace tamis::cli {
namespace {

bool ReadsKoreanByWords(const ModelOptions& options) {
  return options.korean_by_words || RecipeOf(options).earlier;
}

// Lessons are kept as features, so they cannot be read again the target's way.
void TellOfKorean(const ModelOptions& target,
                  std::span<const std::string> sources) {
  if (target.kind == Kind::kTable || target.profile != Profile::kText) return;
  for (const std::string& source : sources) {
    const auto options = Classifier::OptionsOf({&source, 1});
    if (options.ok() &&
        ReadsKoreanByWords(*options) != ReadsKoreanByWords(target)) {
      Say(fmt::format(
          "{} and this model differ in korean-by-words, so any Korean lessons "
          "from it count for less; learn those again from their texts",
          source));
      return;
    }
  }
}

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
  TellOfKorean((*classifier)->options(), arguments.operands);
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
