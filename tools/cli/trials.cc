#include "cli/trials.h"

#include <algorithm>

#include "classifier/featurizer.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "tamis/settings.h"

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
  TAMIS_ASSIGN_OR_RETURN(trial.balance, BalanceFrom(arguments));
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
  if (experiment.corpus.items.empty() && experiment.corpus.blank > 0) {
    return BadData("its {} texts are blank; check --text-column",
                   experiment.corpus.blank);
  }
  for (const auto& [label, share] : ListedPriors(trial.options)) {
    if (std::ranges::none_of(experiment.corpus.labels,
                             [&, &wanted = label](const auto& name) {
                               return EqualsIgnoreCase(name, wanted);
                             })) {
      return BadUsage("--priors names '{}', which is not a label here", label);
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
