#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/trials.h"
#include "eval/audit.h"
#include "eval/search.h"
#include "output/json.h"
#include "output/text.h"
#include "tamis/settings.h"

namespace tamis::cli {
namespace {

std::string ShellWord(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           std::string_view("-_./,=:+").find(c) != std::string_view::npos;
  });
  return plain
             ? std::string(word)
             : "'" + absl::StrReplaceAll(ToAbsl(word), {{"'", "'\\''"}}) + "'";
}

// The winner's options, and all that was given about the inputs and the model.
std::string LearnCommandFor(const ModelOptions& best, Arguments arguments) {
  arguments.options["kind"] = {std::string(Name(best.kind))};
  arguments.options["alpha"] = {fmt::to_string(Alpha(best))};
  if (best.kind != Kind::kTable)
    arguments.options["ngrams"] = {std::to_string(best.ngrams)};
  std::string command = "tamis learn -m MODEL";
  for (const OptionGroup& group : {ModelOptionGroup(), InputOptionGroup()}) {
    for (const Option& option : group.options) {
      for (const std::string& value : arguments.All(std::string(option.name))) {
        command += fmt::format(" --{}", option.name);
        if (!option.value.empty()) command += " " + ShellWord(value);
      }
    }
  }
  for (const std::string& input : arguments.operands) {
    command +=
        " " + ShellWord(input.starts_with('-') && input != "-" ? "./" + input
                                                               : input);
  }
  return command;
}

std::string FormatRanking(const SearchResult& result, const Corpus& corpus,
                          const std::string& command) {
  TextRows rows = {{"rank", "kind", "alpha", "ngrams",
                    corpus.multi_label ? "micro F1" : "accuracy", "macro F1",
                    "log loss"}};
  for (const Candidate& one : result.ranking) {
    rows.push_back(
        {std::to_string(rows.size()), std::string(Name(one.options.kind)),
         fmt::to_string(Alpha(one.options)),
         one.options.kind == Kind::kTable ? "-"
                                          : std::to_string(one.options.ngrams),
         fmt::format("{:.4f}", one.micro_f1),
         fmt::format("{:.4f}", one.macro_f1),
         fmt::format("{:.4f}", one.log_loss)});
  }
  return fmt::format("{}\nTo learn the best:\n{}\n", FormatTable(rows, 2, ""),
                     command);
}

std::string RankingJson(const SearchResult& result, const Corpus& corpus,
                        const std::string& command) {
  std::string text;
  JsonWriter json(&text);
  json.Open('{').Key("ranking").Open('[');
  for (const Candidate& one : result.ranking) {
    json.Open('{')
        .Member("kind", Name(one.options.kind))
        .Member("alpha", Alpha(one.options));
    json.Member("ngrams", one.options.ngrams).Member("accuracy", one.accuracy);
    if (corpus.multi_label) json.Member("micro_f1", one.micro_f1);
    json.Member("macro_f1", one.macro_f1)
        .Member("log_loss", one.log_loss)
        .Close('}');
  }
  json.Close(']').Member("command", command);
  json.Member("blank", corpus.blank)
      .Member("retired", result.retired)
      .Close('}');
  return text + "\n";
}

absl::Status RunTune(const Arguments& arguments) {
  Progress progress("tuning");
  Problems problems;
  TAMIS_ASSIGN_OR_RETURN(const Experiment experiment,
                         LoadExperiment(arguments, &progress, &problems));
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Split> folds,
                         FoldsFrom(arguments, experiment));
  const SearchSpace space = {.kind = !arguments.Has("kind"),
                             .alpha = !arguments.Has("alpha"),
                             .ngrams = !arguments.Has("ngrams")};
  TAMIS_ASSIGN_OR_RETURN(
      const SearchResult result,
      Search(experiment.corpus, folds, experiment.trial, space));
  for (const absl::Status& problem : result.problems) problems.Report(problem);
  const std::string command =
      LearnCommandFor(result.ranking[0].options, arguments);
  TAMIS_RETURN_IF_ERROR(
      Print((arguments.Has("json") ? RankingJson : FormatRanking)(
          result, experiment.corpus, command)));
  if (result.retired > 0) Say(RetirementWarning(result.retired));
  return problems.Conclude();
}

}  // namespace

Command TuneCommand() {
  return {"tune",
          "Search kind, alpha and n-grams by cross-validation",
          "[OPTION]... INPUT...",
          "  tamis tune reviews.csv\n"
          "  tamis tune --kind multinomial --folds 3 train.tsv   # a given "
          "option is not searched\n",
          {{"Options",
            {{"folds", "N", "(default: 5)"},
             {"json", "", "print one JSON object"},
             kSeedOption}},
           InputOptionGroup(),
           ModelOptionGroup()},
          1,
          kAnyNumber,
          RunTune};
}

}  // namespace tamis::cli
