#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status RunRebuild(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  const Progress progress("rebuilding");
  const bool salvage = arguments.Has("salvage");
  if (salvage) {
    TAMIS_ASSIGN_OR_RETURN(const uint64_t lost, Classifier::Salvage(path));
    if (lost > 0) {
      Say(fmt::format(
          "the log was damaged. What could not be read is lost: lessons may be "
          "missing, and forgotten ones may be back. The old log is kept in {}",
          path));
    }
  }
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         OpenModel(arguments, /*changes=*/true));
  if (arguments.Has("if-due")) return classifier->Maintain();
  if (!salvage) TAMIS_RETURN_IF_ERROR(classifier->Rebuild());
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier->Describe(/*full=*/false));
  Say(fmt::format("rebuilt {} from {} lessons", path, info.documents));
  return absl::OkStatus();
}

}  // namespace

Command RebuildCommand() {
  return {"rebuild",
          "Recompute a model from its live lessons, and erase forgotten ones",
          "-m MODEL [--salvage | --if-due]",
          "  tamis forget -m spam --batch poisoned && tamis rebuild -m spam\n"
          "  tamis rebuild -m spam --salvage\n",
          {{"Options",
            {kDirectoryOption,
             {"salvage", "", "keep what can be read of a damaged log"},
             {"if-due", "", "do only the maintenance that is due"},
             kSharedLogOption}}},
          0,
          0,
          RunRebuild};
}

}  // namespace tamis::cli
