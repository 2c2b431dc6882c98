#ifndef TAMIS_EVAL_PREDICTIONS_H_
#define TAMIS_EVAL_PREDICTIONS_H_

#include <span>
#include <string>
#include <string_view>

#include "eval/trial.h"
#include "output/result_table.h"

namespace tamis {

inline constexpr std::string_view kTrueLabelColumn = "true_label";

// A line for each prediction, as `score` would print it, with the document's
// true labels and Prediction::TrueProbability().
std::string FormatPredictions(const Corpus& corpus,
                              std::span<const Prediction> predictions,
                              ResultTable::Style style,
                              const InputOptions& inputs);

}  // namespace tamis

#endif  // TAMIS_EVAL_PREDICTIONS_H_
