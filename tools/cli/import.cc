#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status RunImport(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  const std::string& file = arguments.operands[0];
  const Progress progress("importing");
  absl::Status status = Classifier::Import(file, path, /*replace=*/false);
  const bool exists = absl::IsAlreadyExists(status);
  if (exists && !arguments.Has("force")) {
    return Exists("{}; --force replaces it, and 'tamis merge' adds to it",
                  Message(status));
  }
  if (exists) status = Classifier::Import(file, path, /*replace=*/true);
  TAMIS_RETURN_IF_ERROR(status);
  Say(fmt::format("{} the model {} from {}", exists ? "replaced" : "created",
                  path, file));
  return absl::OkStatus();
}

}  // namespace

Command ImportCommand() {
  return {"import",
          "Restore a model from an export",
          "-m MODEL [--force] FILE",
          "  tamis import -m spam spam.tamis\n",
          {{"Options",
            {kDirectoryOption, {"force", "", "replace an existing model"}}}},
          1,
          1,
          RunImport};
}

}  // namespace tamis::cli
