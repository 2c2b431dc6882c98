// What `eval` and `tune` have in common.

#ifndef TAMIS_TOOLS_CLI_TRIALS_H_
#define TAMIS_TOOLS_CLI_TRIALS_H_

#include <array>

#include "cli/command.h"
#include "cli/console.h"
#include "eval/trial.h"

namespace tamis::cli {

inline constexpr Option kSeedOption = {"seed", "N",
                                       "for splits and sampling (default: 1)"};
inline constexpr Option kBalanceOption = {
    "balance", "HOW", "oversample or undersample the training part"};

// The model options that can be tried on a copy of a stored model.
inline constexpr std::array<std::string_view, 4> kVerdictOptions = {
    "threshold", "precision", "priors", "protect"};

struct Experiment {
  InputOptions inputs;
  Trial trial;
  Corpus corpus;
  std::unique_ptr<Classifier> stored;  // The model that -m names, if any.
};

absl::StatusOr<Experiment> LoadExperiment(const Arguments& arguments,
                                          Progress* progress,
                                          Problems* problems);

// The folds that --folds asks for.
absl::StatusOr<std::vector<Split>> FoldsFrom(const Arguments& arguments,
                                             const Experiment& experiment);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_TRIALS_H_
