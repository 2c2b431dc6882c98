#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status Run(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions fresh, ModelOptionsFrom(arguments));
  TAMIS_ASSIGN_OR_RETURN(const bool created, CreateIfMissing(path, fresh));
  if (created) return absl::OkStatus();

  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         OpenModel(arguments, /*changes=*/true));
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions wanted,
                         ModelOptionsFrom(arguments, classifier->options()));
  TAMIS_RETURN_IF_ERROR(ChangeOptions(wanted, classifier.get()));
  Say(fmt::format("the model {} exists already, and has these options now",
                  path));
  MaintainAfterChange(arguments, classifier.get(), /*one_document=*/false);
  return absl::OkStatus();
}

}  // namespace

Command InitCommand() {
  return {"init",
          "Make an empty model, or change a model's limits",
          "-m MODEL [MODEL OPTIONS]",
          "  tamis init -m spam --profile mail --labels ham,spam\n"
          "  tamis init -m spam --max-memory 256M --protect ham=0.0001\n",
          {{"Options", {kModelOption, kSharedLogOption}}, ModelOptionGroup()},
          0,
          0,
          Run};
}

}  // namespace tamis::cli
