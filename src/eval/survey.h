// What a corpus itself says about its labels, whatever the model.

#ifndef TAMIS_EVAL_SURVEY_H_
#define TAMIS_EVAL_SURVEY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "eval/corpus.h"

namespace tamis {

struct Survey {
  struct Feature {
    std::string name;
    // How clearly it occurs more with the label than without, in standard
    // errors: the root of the G statistic.
    double strength = 0;
  };

  // A table's column, cut into bands if it is numeric.
  struct Column {
    std::string name;
    bool numeric = false;
    uint64_t missing = 0;
    double information =
        0;  // The share of the labels' entropy that it explains.
    std::vector<std::string> bands;
    std::vector<std::vector<uint64_t>> counts;  // By band, then label.
  };

  std::vector<std::vector<Feature>> top_features;  // By label, strongest first.
  std::vector<Column> columns;                     // Most telling first.
  std::vector<std::string> warnings;
};

// Words for text and mail; columns, and warnings about them, for a table.
Survey SurveyWords(const Corpus& corpus, const ModelOptions& options,
                   size_t top);
Survey SurveyColumns(const Corpus& corpus, const ModelOptions& options,
                     size_t top);

// Keeps each label's `top` strongest features as they are offered.
class FeatureRanking {
 public:
  // `sizes` has how many of all the `cases`, which are rows or words, belong to
  // each label. A feature has to be over `least_ratio` times as frequent there
  // as in the other cases.
  FeatureRanking(std::span<const uint64_t> sizes, uint64_t cases, size_t top,
                 double least_ratio);

  // `counts` has, by label, how many of the `occurrences` are there.
  void Offer(std::string_view name, std::span<const uint64_t> counts,
             uint64_t occurrences);

  const std::vector<std::vector<Survey::Feature>>& best() const {
    return best_;
  }

 private:
  size_t top_;
  double cases_, least_ratio_;
  std::vector<double> sizes_;
  std::vector<std::vector<Survey::Feature>> best_;
};

}  // namespace tamis

#endif  // TAMIS_EVAL_SURVEY_H_
