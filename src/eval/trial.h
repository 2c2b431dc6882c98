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
  bool right() const { return givens == truths; }
  bool Has(size_t label) const;
  bool Gives(size_t label) const;
  // The probability of the true label. Where there may be several, that of the
  // least probable fact: that it has a label, or that it lacks one.
  double TrueProbability() const;

  size_t item = 0;
  bool multi_label = false;
  LabelSet truths, givens;
  bool truth_was_known = false;  // Whether the model had those labels.
  bool learned = false;          // Whether it had learned the same document.
  std::optional<size_t>
      best;  // Result::label; none from a model without lessons.
  Certainty certainty = Certainty::kNotReady;
  double probability = 0;
  double log_odds = 0, score = 0;  // Of `best`, as in Result.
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
  std::vector<double> lessons;          // By label, in all of the models.
  uint64_t retired = 0;  // The most lessons that any model lost to its limits.
};

// Trains and tests on each split.
absl::StatusOr<TrialResult> RunSplits(const Corpus& corpus,
                                      std::span<const Split> splits,
                                      const Trial& trial);

// Scores each document with a model as it is.
// REQUIRES: the corpus has all of the model's labels.
absl::StatusOr<TrialResult> RunStored(const Classifier& classifier,
                                      const Corpus& corpus, const Trial& trial);

// Scores each document and then learns it; with `only_doubts`, only if the
// verdict was wrong or not sure.
absl::StatusOr<TrialResult> RunOnline(const Corpus& corpus, const Trial& trial,
                                      bool only_doubts);

// With several labels it is the micro F1, which with one is the accuracy.
double Quality(std::span<const Prediction> predictions);

// Quality() against the number of lessons.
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
