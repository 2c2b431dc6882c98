// Testing, and training that is always of a model in memory.

#ifndef TAMIS_EVAL_TRIAL_H_
#define TAMIS_EVAL_TRIAL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "eval/corpus.h"
#include "tamis/classifier.h"

namespace tamis {

// The verdict on one test document. Labels are places in Corpus::labels.
struct Prediction {
  bool sure() const { return certainty == Certainty::kSure; }

  size_t item = 0;
  size_t truth = 0;
  bool truth_was_known = false;  // Whether the model had that label.
  std::optional<size_t> given;   // None from a model without lessons.
  Certainty certainty = Certainty::kNotReady;
  double probability = 0;
  double log_odds = 0, score = 0;  // Of `given`, as in Result.
  std::vector<double> probabilities;
};

struct Trial {
  ModelOptions options;
  Balance balance = Balance::kNone;
  uint64_t seed = 0;
  // Told of each document scored or learned, on any thread.
  std::function<void(uint64_t documents)> progress = [](uint64_t) {};
};

struct TrialResult {
  std::vector<Prediction> predictions;  // In the corpus's order.
  std::vector<absl::Status> problems;   // One for each document left out.
};

// Trains and tests on each split.
absl::StatusOr<TrialResult> RunSplits(const Corpus& corpus,
                                      std::span<const Split> splits,
                                      const Trial& trial);

// Scores each document with a model as it is.
// REQUIRES: the corpus has all of the model's labels.
TrialResult RunStored(const Classifier& classifier, const Corpus& corpus,
                      const Trial& trial);

// Scores each document and then learns it; with `only_doubts`, only if the
// verdict was wrong or not sure.
absl::StatusOr<TrialResult> RunOnline(const Corpus& corpus, const Trial& trial,
                                      bool only_doubts);

double Accuracy(std::span<const Prediction> predictions);

// Accuracy against the number of lessons.
using LearningCurve = std::vector<std::pair<double, double>>;

// From models trained on growing parts of each split. It ends with the
// `predictions` that the whole splits gave. REQUIRES: there is a split.
absl::StatusOr<LearningCurve> MeasureLearningCurve(
    const Corpus& corpus, std::span<const Split> splits, const Trial& trial,
    std::span<const Prediction> predictions);

// From successive stretches of an online run.
LearningCurve OnlineLearningCurve(std::span<const Prediction> predictions);

}  // namespace tamis

#endif  // TAMIS_EVAL_TRIAL_H_
