#ifndef TAMIS_EVAL_METRICS_H_
#define TAMIS_EVAL_METRICS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "eval/trial.h"

namespace tamis {

using Points = std::vector<std::pair<double, double>>;

// One label against all the others. A ratio with nothing under it is NaN.
struct LabelMetrics {
  uint64_t support = 0, given = 0;
  double precision = 0, recall = 0, f1 = 0;
  double specificity = 0, negative_predictive_value = 0;
  double prevalence = 0, balanced_accuracy = 0;
  double roc_area = 0;
  Points roc;               // False and true positive rates.
  Points precision_recall;  // Recall and precision.
};

struct Metrics {
  // Verdicts of one band of probability. With several labels, there is one on
  // each label of each document.
  struct Bin {
    uint64_t documents = 0;
    double probability = 0, accuracy = 0;
  };

  std::vector<std::string> labels;
  bool multi_label = false;
  uint64_t documents = 0;
  // By true label, then given label. The last column is for no label at all.
  // With several labels, one that is missed counts under each wrong one.
  std::vector<std::vector<uint64_t>> confusion;
  std::vector<LabelMetrics> by_label;

  double accuracy = 0;  // With several labels, the share that has all right.
  std::pair<double, double> accuracy_interval;  // Clopper-Pearson, 95%.
  double no_information_rate = 0;
  double p_value = 0;  // One-sided, of accuracy against that rate.
  double kappa = 0;
  double macro_f1 = 0, micro_f1 = 0;
  double precision_at_1 = 0;  // How often the most probable label is true.
  double roc_area = 0;        // The mean over the labels.
  double log_loss = 0;
  double calibration_error = 0;
  std::vector<Bin> reliability;
  double unsure_rate = 0;  // Of all that is not `sure`.
  uint64_t sure_and_wrong = 0;
  // With ham and spam: how many of each were judged sure spam.
  std::optional<uint64_t> ham_lost, spam_caught;
};

// NaN if `whole` is 0.
double Ratio(uint64_t part, uint64_t whole);

// REQUIRES: there is a prediction.
Metrics Measure(const std::vector<std::string>& labels,
                std::span<const Prediction> predictions);

// Documents of one label that were given another.
struct Confusion {
  size_t truth = 0, given = 0;
  uint64_t documents = 0;
};

std::vector<Confusion> LargestConfusions(const Metrics& metrics, size_t count);

// The mistakes whose true label the model knew and found the least probable,
// which are the likeliest to be labelled wrongly; the worst first.
std::vector<const Prediction*> Suspects(std::span<const Prediction> predictions,
                                        size_t count);

// The log odds of `label`.
double LogOddsOf(const Prediction& prediction, size_t label);

}  // namespace tamis

#endif  // TAMIS_EVAL_METRICS_H_
