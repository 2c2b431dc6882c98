// An evaluation's findings, and their three forms.

#ifndef TAMIS_EVAL_SUMMARY_H_
#define TAMIS_EVAL_SUMMARY_H_

#include <string>
#include <vector>

#include "eval/audit.h"
#include "eval/metrics.h"
#include "eval/survey.h"
#include "output/text.h"

namespace tamis {

// Stands for the label of a document that was given none.
inline constexpr std::string_view kNoLabelName = "(none)";

struct Evaluation {
  std::string source;  // The names of the inputs that were tested.
  std::string method;  // Such as "5-fold cross-validation, seed 1".
  ModelOptions options;
  Metrics metrics;
  // With each document counted by its weight, if any has one.
  std::optional<double> weighted_accuracy;
  Audit audit;
  Survey survey;

  std::vector<std::string> Warnings() const;
  // The confusion matrix's columns: the labels, and kNoLabelName if it is used.
  std::vector<std::string> GivenLabels() const;
  // The headline figures as names and values.
  TextRows Figures() const;
  // Likewise for what the audit has counted.
  TextRows DataFigures() const;
  // A header, and a row for each label.
  TextRows LabelFigures() const;
  // A header, and a row for each of the pairs of labels most often confused.
  TextRows Confusions() const;
};

std::string FormatText(const Evaluation& evaluation);
std::string FormatJson(const Evaluation& evaluation);

// One page that needs no other file and runs no script.
std::string FormatHtml(const Evaluation& evaluation, const Corpus& corpus,
                       std::span<const Prediction> predictions,
                       const LearningCurve& curve);

}  // namespace tamis

#endif  // TAMIS_EVAL_SUMMARY_H_
