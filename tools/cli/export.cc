#include <filesystem>

#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status Run(const Arguments& arguments) {
  const std::string& file = arguments.operands[0];
  std::error_code error;
  const std::filesystem::file_status there =
      std::filesystem::status(file, error);
  if (file == "-" || (exists(there) && !is_regular_file(there))) {
    return BadUsage(
        "an export is written atomically, so {} must be a plain file", file);
  }
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenModel(arguments));
  const Progress progress("exporting");
  TAMIS_RETURN_IF_ERROR(classifier->Export(file));
  Say(fmt::format("wrote {}; protect it like the documents themselves", file));
  return absl::OkStatus();
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "Back up a model to one file, even while it is in use",
          "-m MODEL FILE",
          "  tamis export -m spam spam.tamis\n",
          {{"Options", {kModelOption}}},
          1,
          1,
          Run};
}

}  // namespace tamis::cli
