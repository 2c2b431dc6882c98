#include "cli/console.h"
#include "cli/models.h"
#include "output/json.h"
#include "output/text.h"

namespace tamis::cli {
namespace {

absl::Status Run(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenModel(arguments));
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier->Describe(/*full=*/true));
  if (!arguments.Has("json")) return Print(FormatInfo(info));
  std::string text;
  JsonWriter json(&text);
  AddMembers(info, &json.Open('{'));
  json.Close('}');
  return Print(text + "\n");
}

}  // namespace

Command InfoCommand() {
  return {"info",
          "Describe a model, list its batches and check its log",
          "-m MODEL [--json]",
          "  tamis info -m spam\n"
          "  tamis info -m spam --json | jq -r .digest\n",
          {{"Options", {kModelOption, {"json", "", "print one JSON object"}}}},
          0,
          0,
          Run};
}

}  // namespace tamis::cli
