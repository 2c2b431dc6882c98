// Scoring on all cores. Nothing here needs the GIL. These throw if `stop` is
// requested before they are done.

#ifndef TAMIS_PYTHON_NATIVE_SCORING_H_
#define TAMIS_PYTHON_NATIVE_SCORING_H_

#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tamis/classifier.h"

namespace tamis::python {

std::vector<Result> ScoreEach(const Classifier& classifier,
                              std::span<const Document> documents,
                              std::string_view user,
                              const std::stop_token& stop);

// The documents that are most worth labelling next: their places and results.
// REQUIRES: count > 0.
std::pair<std::vector<size_t>, std::vector<Result>> Suggest(
    const Classifier& classifier, std::span<const Document> documents,
    const std::string& user, size_t count, const std::stop_token& stop);

enum class Measure {
  kProbability,
  kScore,    // The model's own.
  kLogOdds,  // Of a model with at most two labels, or a multi-label one.
  kBest,     // One column, with the place of the verdict among the labels.
  kGiven,    // 1 where a multi-label model gives the label, and 0 elsewhere.
};

// Fills `table` with a row for each document and a column for each of `labels`.
// They may be spelled in any way. The column of a label that the model lacks is
// left as it is.
void ScoreToTable(const Classifier& classifier,
                  std::span<const Document> documents,
                  std::span<const std::string> labels, Measure measure,
                  std::span<double> table, const std::stop_token& stop);

}  // namespace tamis::python

#endif  // TAMIS_PYTHON_NATIVE_SCORING_H_
