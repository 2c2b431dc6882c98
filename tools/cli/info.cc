#include "cli/console.h"
#include "cli/models.h"
#include "output/json.h"
#include "output/text.h"
#include "server/recent.h"

namespace tamis::cli {
namespace {

std::string FormatRecent(const RecentVerdicts& recent) {
  if (recent.verdicts() == 0) return "";
  std::string text = fmt::format(
      "{:<12} {:.1f}% of the daemon's last {} verdicts were flagged\n",
      "recent", 100 * recent.flagged_share(), recent.verdicts());
  if (const std::optional<double> missed = recent.missed_share()) {
    text += fmt::format(
        "{:<12} at least {:.1f}% of recent spam, by users' reports\n", "missed",
        100 * *missed);
  }
  return text;
}

absl::Status RunInfo(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenModel(arguments));
  TAMIS_ASSIGN_OR_RETURN(ModelInfo info, classifier->Describe(/*full=*/true));
  const RecentVerdicts recent = RecentVerdicts::Load(*ModelPath(arguments));
  recent.Warn(&info);
  if (!arguments.Has("json")) {
    // The line goes with the others, before the tables.
    std::string lines = FormatInfo(info);
    const size_t last = std::min(lines.find("\n\n"), lines.size() - 1);
    return Print(lines.insert(last + 1, FormatRecent(recent)));
  }
  std::string text;
  JsonWriter json(&text);
  AddMembers(info, &json.Open('{'));
  recent.AddTo(&json);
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
          RunInfo};
}

}  // namespace tamis::cli
