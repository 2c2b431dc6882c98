#include "cli/trials.h"

#include <algorithm>

#include "classifier/featurizer.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "tamis/settings.h"
#include "text/label_key.h"

namespace tamis::cli {
namespace {

constexpr size_t kDefaultFolds = 5;

absl::StatusOr<Balance> BalanceFrom(const Arguments& arguments) {
  if (!arguments.Has("balance")) return Balance::kNone;
  if (arguments.Get("balance") == "oversample") return Balance::kOversample;
  if (arguments.Get("balance") == "undersample") return Balance::kUndersample;
  return BadUsage("--balance {}: choose oversample or undersample",
                  arguments.Get("balance"));
}

}  // namespace

absl::StatusOr<Experiment> LoadExperiment(const Arguments& arguments,
                                          Progress* progress,
                                          Problems* problems) {
  Experiment experiment;
  Trial& trial = experiment.trial;
  ModelInfo model;
  if (arguments.Has("model")) {
    TAMIS_ASSIGN_OR_RETURN(experiment.stored, OpenModel(arguments));
    TAMIS_ASSIGN_OR_RETURN(model, experiment.stored->Describe(/*full=*/false));
  }
  TAMIS_ASSIGN_OR_RETURN(trial.options,
                         ModelOptionsFrom(arguments, model.options));
  if (experiment.stored && std::ranges::any_of(kVerdictOptions, [&](auto name) {
        return arguments.Has(std::string(name));
      })) {
    TAMIS_ASSIGN_OR_RETURN(experiment.stored,
                           Classifier::Load(arguments.Get("model")));
    TAMIS_RETURN_IF_ERROR(experiment.stored->SetOptions(trial.options));
  }
  TAMIS_ASSIGN_OR_RETURN(trial.balance, BalanceFrom(arguments));
  if (trial.balance != Balance::kNone && trial.options.multi_label) {
    return BadUsage(
        "--balance is not for --multi-label, where each label has its own "
        "threshold");
  }
  TAMIS_ASSIGN_OR_RETURN(
      trial.seed, arguments.GetNumber<uint64_t>("seed", 1, 0, ~uint64_t{0}));
  trial.progress = [progress](uint64_t documents) {
    progress->Count(documents);
  };
  TAMIS_ASSIGN_OR_RETURN(const auto featurizer,
                         Featurizer::Make(trial.options));
  model.options = trial.options;
  TAMIS_ASSIGN_OR_RETURN(InputOptions inputs,
                         InputOptionsFrom(arguments, model));
  inputs.need_labels = true;

  TAMIS_ASSIGN_OR_RETURN(std::vector<Item> items,
                         ReadCorpus(arguments.operands, inputs, problems));
  if (items.empty())
    return BadData("there are no labelled documents to {}",
                   experiment.stored ? "test on" : "learn from");
  trial.options = featurizer->OptionsFor(items[0].document());
  inputs.profile = trial.options.profile;
  experiment.inputs = inputs;
  // Weights often serve only to learn by, so test files need not have them.
  inputs.weights_are_optional = true;
  TAMIS_ASSIGN_OR_RETURN(std::vector<Item> tests,
                         ReadCorpus(arguments.All("test"), inputs, problems));
  const size_t training = items.size();
  std::ranges::move(tests, std::back_inserter(items));

  std::vector<std::string> known;
  for (const auto& [label, count] : model.lessons) known.push_back(label);
  std::vector<absl::Status> refused;
  TAMIS_ASSIGN_OR_RETURN(
      experiment.corpus,
      Corpus::Of(std::move(items), training, trial.options, known, &refused));
  for (const absl::Status& problem : refused) problems->Report(problem);
  trial.options.label_map.clear();  // The corpus's labels are mapped already.
  if (experiment.corpus.items.empty() && experiment.corpus.blank > 0) {
    return BadData("its {} texts are blank; check --text-column",
                   experiment.corpus.blank);
  }
  const ModelOptions& options = trial.options;
  for (const auto& [option, shares] :
       {std::pair("priors", ListedPriors(options)),
        std::pair("threshold", options.thresholds),
        std::pair("precision", options.precisions)}) {
    for (const auto& [label, share] : shares) {
      if (arguments.Has(option) &&
          std::ranges::none_of(experiment.corpus.labels, Spells(label))) {
        return BadUsage("--{} names '{}', which is not a label here", option,
                        label);
      }
    }
  }
  return experiment;
}

absl::StatusOr<std::vector<Split>> FoldsFrom(const Arguments& arguments,
                                             const Experiment& experiment) {
  const size_t documents = experiment.corpus.items.size();
  if (documents < 2)
    return BadData("cross-validation needs at least two documents");
  TAMIS_ASSIGN_OR_RETURN(
      const size_t folds,
      arguments.GetNumber<size_t>("folds", std::min(kDefaultFolds, documents),
                                  2, std::min<size_t>(documents, 1000)));
  return StratifiedFolds(experiment.corpus, folds, experiment.trial.seed);
}

}  // namespace tamis::cli
