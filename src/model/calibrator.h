// Learns what a model's scores are worth, from how it scored its lessons
// without them. A document's *lead* is its best score less its second best.

#ifndef TAMIS_MODEL_CALIBRATOR_H_
#define TAMIS_MODEL_CALIBRATOR_H_

#include <array>
#include <cmath>
#include <span>

#include "model/lead_histogram.h"

namespace tamis {

inline double Sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }
// Its inverse, kept finite.
double Logit(double probability);

// A logistic regression on three terms.
struct Regression {
  using Vector = std::array<double, 3>;

  struct Point {
    Vector terms;
    double right, wrong;  // How many such cases had each outcome.
  };

  // The coefficients that fit the points best.
  Vector Fit(std::span<const Point> points) const;

  Vector start, lowest, highest;
  Vector pull{};  // How strongly each coefficient is drawn back to its start.
};

// The log odds that a verdict is right:
// `linear` * lead + `logarithmic` * log(1 + lead) + `offset`.
struct Curve {
  double LogOdds(double lead) const;
  // The least lead that has this probability.
  double LeadFor(double probability) const;

  double linear = 0;
  double logarithmic = 0;
  double offset = 0;  // Stays 0 with two labels, where a tie is even odds.
};

// The curve that fits the right (positive) and wrong (negative) leads, and is
// near `expected` while they are few. It never falls as the lead grows, even if
// every lesson was a correction.
Curve Calibrate(const LeadHistogram& held_out, const Curve& expected,
                bool two_labels);

}  // namespace tamis

#endif  // TAMIS_MODEL_CALIBRATOR_H_
