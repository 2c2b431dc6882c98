#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <numeric>

#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/trials.h"
#include "eval/predictions.h"
#include "eval/summary.h"
#include "input/readers.h"
#include "util/file.h"

namespace tamis::cli {
namespace {

constexpr size_t kDefaultTop = 10;

absl::Status CheckMethod(const Arguments& arguments) {
  int methods = 0;
  for (const char* name : {"model", "online", "test", "split", "folds"}) {
    methods += arguments.Has(name) ? 1 : 0;
  }
  if (methods != 1) {
    return BadUsage(
        "give one of -m MODEL, --online, --test INPUT, --split 0.8 and --folds "
        "5");
  }
  for (const Option& option : ModelOptionGroup().options) {
    if (arguments.Has("model") && arguments.Has(std::string(option.name)) &&
        option.name != "map-label" &&
        std::ranges::count(kVerdictOptions, option.name) == 0) {
      return BadUsage("-m measures the model as it is, so --{} does not apply",
                      option.name);
    }
  }
  if ((arguments.Has("online") || arguments.Has("model")) &&
      arguments.Has("balance")) {
    return BadUsage(
        "--balance needs a training part, which -m and --online have not");
  }
  if (!arguments.Has("online") && arguments.Has("only-doubts")) {
    return BadUsage("--only-doubts is for --online");
  }
  return absl::OkStatus();
}

// With its value left out, --report would take the first input for its own.
absl::Status CheckReportPath(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error) &&
      !Lower(path.extension().string()).starts_with(".htm")) {
    return Exists("--report would overwrite {}; name an .html file",
                  path.string());
  }
  return absl::OkStatus();
}

// Likewise for --predictions, which may only replace its own.
absl::Status CheckPredictionsPath(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return absl::OkStatus();
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string start(size_t{1} << 20, '\0');
  TAMIS_ASSIGN_OR_RETURN(const size_t size,
                         file.Read(start.data(), start.size()));
  if (size == 0 || start.find(kTrueLabelColumn) < start.find('\n'))
    return absl::OkStatus();
  return Exists("--predictions would overwrite {}; name a new file", path);
}

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  TAMIS_ASSIGN_OR_RETURN(const File file,
                         File::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  return file.Write(bytes);
}

ResultTable::Style StyleOfName(const std::string& path) {
  const Format format = FormatOfName(path);
  if (format == Format::kJsonl) return ResultTable::Style::kJsonl;
  return format == Format::kCsv ? ResultTable::Style::kCsv
                                : ResultTable::Style::kTsv;
}

std::optional<double> WeightedAccuracy(
    const Corpus& corpus, std::span<const Prediction> predictions) {
  double right = 0;
  double all = 0;
  bool weighted = false;
  for (const Prediction& one : predictions) {
    const double weight = corpus.items[one.item].weight;
    right += one.right() ? weight : 0;
    all += weight;
    weighted = weighted || weight != 1;
  }
  return weighted ? std::optional(right / all) : std::nullopt;
}

std::string Listed(const std::vector<std::string>& paths) {
  return OneLine(fmt::to_string(fmt::join(paths, ", ")));
}

// There are none for -m and --online.
absl::StatusOr<std::vector<Split>> SplitsFrom(const Arguments& arguments,
                                              const Experiment& experiment,
                                              std::string* method) {
  const uint64_t seed = experiment.trial.seed;
  if (experiment.stored) {
    *method = "the model " + OneLine(arguments.Get("model"));
    return std::vector<Split>();
  }
  if (arguments.Has("online")) {
    *method = "scoring each before learning it";
    return std::vector<Split>();
  }
  if (arguments.Has("folds")) {
    *method = fmt::format("{}-fold cross-validation (seed {})",
                          arguments.Get("folds"), seed);
    return FoldsFrom(arguments, experiment);
  }
  Split split;
  if (arguments.Has("split")) {
    TAMIS_ASSIGN_OR_RETURN(const double share,
                           arguments.GetNumber("split", 0.0, 0.01, 0.99));
    split = StratifiedSplit(experiment.corpus, share, seed);
    *method = fmt::format("a split with {} for training (seed {})",
                          split.train.size(), seed);
  } else {
    split.train.resize(experiment.corpus.training);
    split.test.resize(experiment.corpus.items.size() - split.train.size());
    std::iota(split.train.begin(), split.train.end(), 0);
    std::iota(split.test.begin(), split.test.end(), split.train.size());
    *method = fmt::format("a model of {} others, from {}", split.train.size(),
                          Listed(arguments.operands));
  }
  return std::vector{std::move(split)};
}

absl::Status WriteReport(const std::string& path, const Experiment& experiment,
                         const std::vector<Split>& splits,
                         const Evaluation& evaluation,
                         std::span<const Prediction> predictions) {
  LearningCurve curve;
  if (!splits.empty()) {
    TAMIS_ASSIGN_OR_RETURN(
        curve, MeasureLearningCurve(experiment.corpus, splits, experiment.trial,
                                    predictions));
  } else if (!experiment.stored) {
    curve = OnlineLearningCurve(predictions);
  }
  TAMIS_RETURN_IF_ERROR(WriteFile(
      path, FormatHtml(evaluation, experiment.corpus, predictions, curve)));
  Say(fmt::format("wrote {}, which quotes some of the documents", path));
  return absl::OkStatus();
}

absl::Status RunEval(const Arguments& arguments) {
  TAMIS_RETURN_IF_ERROR(CheckMethod(arguments));
  TAMIS_RETURN_IF_ERROR(CheckReportPath(arguments.Get("report")));
  TAMIS_RETURN_IF_ERROR(CheckPredictionsPath(arguments.Get("predictions")));
  TAMIS_ASSIGN_OR_RETURN(const size_t top, arguments.GetNumber<size_t>(
                                               "top", kDefaultTop, 0, 1000));
  Progress progress("evaluating");
  Problems problems;
  TAMIS_ASSIGN_OR_RETURN(const Experiment experiment,
                         LoadExperiment(arguments, &progress, &problems));
  const Corpus& corpus = experiment.corpus;
  const Trial& trial = experiment.trial;
  Evaluation evaluation = {
      .source = Listed(arguments.Has("test") ? arguments.All("test")
                                             : arguments.operands),
      .options = trial.options};
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Split> splits,
                         SplitsFrom(arguments, experiment, &evaluation.method));
  TAMIS_ASSIGN_OR_RETURN(
      const TrialResult result,
      experiment.stored ? RunStored(*experiment.stored, corpus, trial)
      : splits.empty()  ? RunOnline(corpus, trial, arguments.Has("only-doubts"))
                        : RunSplits(corpus, splits, trial));
  for (const absl::Status& problem : result.problems) problems.Report(problem);
  if (result.predictions.empty())
    return BadData("there are no documents left to test on");

  evaluation.metrics = Measure(corpus.labels, result.predictions);
  evaluation.weighted_accuracy = WeightedAccuracy(corpus, result.predictions);
  TestSet test_set =
      arguments.Has("test") ? TestSet::kOtherCorpus : TestSet::kSameCorpus;
  if (experiment.stored) test_set = TestSet::kOfStoredModel;
  evaluation.audit =
      AuditTrial(corpus, trial, test_set, result, evaluation.metrics);
  if (trial.options.kind == Kind::kTable) {
    evaluation.survey = SurveyColumns(corpus, trial.options, top);
  } else if (top > 0) {
    evaluation.survey = SurveyWords(corpus, trial.options, top);
  }
  TAMIS_RETURN_IF_ERROR(Print(arguments.Has("json") ? FormatJson(evaluation)
                                                    : FormatText(evaluation)));
  if (const std::optional<std::string> path = arguments.Find("predictions")) {
    TAMIS_RETURN_IF_ERROR(WriteFile(
        *path, FormatPredictions(corpus, result.predictions, StyleOfName(*path),
                                 experiment.inputs)));
  }
  if (arguments.Has("report")) {
    TAMIS_RETURN_IF_ERROR(WriteReport(arguments.Get("report"), experiment,
                                      splits, evaluation, result.predictions));
  }
  return problems.Conclude();
}

}  // namespace

Command EvalCommand() {
  return {
      "eval",
      "Measure a model on labelled documents, changing none",
      "(-m MODEL | --online | --test INPUT | --split SHARE | --folds N) "
      "[OPTION]... "
      "INPUT...",
      "  tamis eval --folds 5 --report report.html reviews.csv\n"
      "  tamis eval -m reviews --predictions results.csv held-out.csv\n"
      "  tamis eval --test test.tsv --json train.tsv\n"
      "  tamis eval --online corpus/index\n"
      "  tamis eval --split 0.8 --kind table --label-column species iris.csv\n",
      {{"Method",
        {{"model,m", "MODEL",
          "score the inputs with this stored model, as it is"},
         {"online", "", "score each document, then learn it, in order"},
         {"test", "INPUT", "learn the inputs, then score this (repeatable)",
          true},
         {"split", "SHARE",
          "learn this share of each label, and score the rest"},
         {"folds", "N", "stratified cross-validation"}}},
       {"Options",
        {{"json", "", "print one JSON object"},
         {"report", "FILE", "also write a page of charts"},
         {"predictions", "FILE",
          "also write each document's result: .tsv, .csv or .jsonl"},
         {"top", "N", "telling features to list for each label (default: 10)"},
         {"only-doubts", "",
          "with --online, learn only mistakes and unsure documents"},
         kBalanceOption,
         kSeedOption}},
       InputOptionGroup(),
       ModelOptionGroup()},
      1,
      kAnyNumber,
      RunEval};
}

}  // namespace tamis::cli
