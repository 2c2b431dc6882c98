#ifndef TAMIS_MODEL_LABEL_RECORD_H_
#define TAMIS_MODEL_LABEL_RECORD_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "model/calibrator.h"
#include "tamis/result.h"

namespace tamis {

// A rising, piecewise linear change of log odds. A label's true odds are seldom
// a straight line in its score, and all labels bend alike. Part of the stored
// format.
struct Bend {
  static constexpr int kFirstKnot = -12;
  static constexpr size_t kKnots = 20;  // One apart.

  // The knot at or below some log odds, and how far they are towards the next.
  static std::pair<size_t, double> Place(double log_odds) {
    const double place = std::clamp(log_odds - kFirstKnot, 0.0, kKnots - 1.001);
    const int knot = static_cast<int>(place);
    return {knot, place - knot};
  }

  double Apply(double log_odds) const {
    const auto [knot, part] = Place(log_odds);
    return log_odds + shifts[knot] + part * (shifts[knot + 1] - shifts[knot]);
  }

  std::array<float, kKnots> shifts{};
};

// How one label fared in the last replay, on lessons that were held out. Part
// of the stored format.
class LabelRecord {
 public:
  // Below this, probabilities are not told apart.
  static constexpr double kLeastProbability = 0.01;

  // Documents of weight `right` that have the label, and of weight `wrong` that
  // do not, got this probability for it.
  void Add(double probability, double right, double wrong);

  // What giving the label from `threshold` on would have led to.
  Cutoff At(double threshold) const;
  // The lowest threshold that has this precision; above 1 if none has.
  double ThresholdFor(double precision) const;
  // The best F1 that a threshold gives; 1 if there is nothing to tell by.
  double BestF1() const;
  // The weight of the documents that have the label.
  double support() const;

  // For a multi-label model: the label's log odds are the dot product of this
  // and LabelTerms(), after `bend`.
  Regression::Vector curve = kPlainCurve;
  Bend bend;
  static constexpr Regression::Vector kPlainCurve = {0, 1, 0};

  // The log of the median weight of the label's documents, as a multiple of the
  // median of all. It is 0 unless the label as a whole was given a weight.
  double emphasis = 0;

 private:
  static constexpr size_t kBins = 128;

  // Calls visit(bin, precision, recall) for the verdicts from each bin up.
  template <typename Visit>
  void Sweep(Visit visit) const;

  std::array<float, kBins> right_{}, wrong_{};
};

// What a label's probability rests on when a document may have several: its
// score against the `mean` of all labels, and against the best of the others.
inline Regression::Vector LabelTerms(double score, double mean,
                                     double best_other) {
  return {score - mean, score - best_other, 1};
}

}  // namespace tamis

#endif  // TAMIS_MODEL_LABEL_RECORD_H_
