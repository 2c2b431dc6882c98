#include "classifier/flag_grounds.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/mail_options.h"
#include "cli/models.h"
#include "cli/pipeline.h"
#include "output/json_line.h"
#include "output/text.h"
#include "util/parallel.h"

namespace tamis::cli {
namespace {

constexpr size_t kDefaultExplained = 15;

absl::Status RunExplain(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(
      const size_t top,
      arguments.GetNumber<size_t>("top", kDefaultExplained, 0, 1000000));
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenToScore(arguments));
  TAMIS_ASSIGN_OR_RETURN(const InputOptions inputs,
                         InputOptionsFrom(arguments, *classifier));
  TAMIS_ASSIGN_OR_RETURN(const TrustOptions trust, TrustOptionsFrom(arguments));
  if (trust.listed != nullptr) {
    if (const absl::Status read = trust.listed->Reload(); !read.ok())
      Say(Message(read));
  }
  const std::string path = *ModelPath(arguments);
  const std::string user = arguments.Get("user");
  const bool as_json = arguments.Has("json");
  const auto format = [&](const Item& item, std::string* out) {
    const absl::StatusOr<Explanation> explanation =
        item.error.ok() ? classifier->Explain(item.document(), user)
                        : item.error;
    std::optional<FlagGrounds> grounds;
    if (explanation.ok()) {
      grounds = FlagGrounds::Of(*classifier, item.document(), user,
                                explanation->result, trust, path);
    }
    if (as_json) {
      AppendJsonLine(
          item, explanation.status(),
          [&](JsonWriter* json) {
            AddMembers(*explanation, grounds, top, json);
          },
          out);
    } else if (explanation.ok()) {
      if (item.number > 1) *out += '\n';
      *out += FormatExplanation(item.Name(), *explanation, grounds, top);
    }
    return explanation.status();
  };
  Problems problems;
  TAMIS_RETURN_IF_ERROR(RunPipeline(arguments.operands, inputs,
                                    {.threads = CoreCount(), .format = format},
                                    &problems));
  return problems.Conclude();
}

}  // namespace

Command ExplainCommand() {
  return {
      "explain",
      "Show the rule and the words behind each verdict",
      "-m MODEL [OPTION]... INPUT...",
      "  tamis explain -m spam message.eml\n"
      "  echo 'not bad at all' | tamis explain -m reviews --json --top 0 -\n",
      {{"Options",
        {kModelOption,
         {"top", "N",
          "how many features or categories to list; 0 for all (default: 15)"},
         {"json", "", "one JSON line for each document"},
         kUserOption}},
       TrustOptionGroup(),
       InputOptionGroup()},
      1,
      kAnyNumber,
      RunExplain};
}

}  // namespace tamis::cli
