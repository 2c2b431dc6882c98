#include <filesystem>

#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {
namespace {

absl::Status RunExport(const Arguments& arguments) {
  const bool weights = arguments.Has("weights");
  if (weights != arguments.operands.empty()) {
    return BadUsage("give FILE or --weights FILE");
  }
  const std::string file =
      weights ? arguments.Get("weights") : arguments.operands[0];
  std::error_code error;
  const std::filesystem::file_status there =
      std::filesystem::status(file, error);
  if (file == "-" || (exists(there) && !is_regular_file(there))) {
    return BadUsage(
        "an export is written atomically, so {} must be a plain file", file);
  }
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenModel(arguments));
  const Progress progress("exporting");
  TAMIS_RETURN_IF_ERROR(weights ? classifier->ExportWeights(file)
                                : classifier->Export(file));
  Say(fmt::format("wrote {}; protect it like the documents themselves", file));
  return absl::OkStatus();
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "Back up a model to one file, even while it is in use",
          "-m MODEL (FILE | --weights FILE)",
          "  tamis export -m spam spam.tamis\n"
          "  tamis export -m reviews --weights reviews.weights\n"
          "  tamis score -m reviews.weights new.csv\n",
          {{"Options",
            {kModelOption,
             {"weights", "FILE",
              "a small file that only scores, and is no backup"}}}},
          0,
          1,
          RunExport};
}

}  // namespace tamis::cli
