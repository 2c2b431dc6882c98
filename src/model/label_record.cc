#include "model/label_record.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tamis {
namespace {

// Bins are this wide in log odds. The first holds all that is less probable
// than kLeastProbability, which is where the second starts.
constexpr double kWidth = 0.1;
constexpr double kSecondBin = -4.6;

// A precision is drawn towards the mean probability of its verdicts, as if by
// this many more of them. Otherwise a few lucky ones would set a threshold.
constexpr double kImaginedVerdicts = 20;

double PlaceOf(double probability) {
  return 1 + (Logit(probability) - kSecondBin) / kWidth;
}

double ProbabilityAt(double place) {
  return Sigmoid(kSecondBin + (place - 1) * kWidth);
}

}  // namespace

void LabelRecord::Add(double probability, double right, double wrong) {
  const auto bin =
      static_cast<size_t>(std::clamp(PlaceOf(probability), 0.0, kBins - 1.0));
  right_[bin] += static_cast<float>(right);
  wrong_[bin] += static_cast<float>(wrong);
}

template <typename Visit>
void LabelRecord::Sweep(Visit visit) const {
  static const auto kMiddles = [] {
    std::array<double, kBins> middles{};
    for (size_t bin = 0; bin < kBins; ++bin) {
      middles[bin] = ProbabilityAt(static_cast<double>(bin) + 0.5);
    }
    return middles;
  }();
  const double all = support();
  double right = 0;
  double given = 0;
  double expected = 0;
  for (size_t bin = kBins - 1; bin > 0 && all > 0; --bin) {
    right += right_[bin];
    given += right_[bin] + wrong_[bin];
    expected += (right_[bin] + wrong_[bin]) * kMiddles[bin];
    const double mean = given > 0 ? expected / given : kMiddles[bin];
    visit(bin, (right + kImaginedVerdicts * mean) / (given + kImaginedVerdicts),
          right / all);
  }
}

Cutoff LabelRecord::At(double threshold) const {
  Cutoff cutoff = {threshold};
  if (threshold > 1) return {threshold, std::nullopt, 0};
  const auto first = static_cast<size_t>(
      std::clamp(std::round(PlaceOf(threshold)), 1.0, kBins - 1.0));
  Sweep([&](size_t bin, double precision, double recall) {
    if (bin == first) cutoff = {threshold, precision, recall};
  });
  return cutoff;
}

double LabelRecord::ThresholdFor(double precision) const {
  // Without any evidence, verdicts from this probability on are right enough.
  std::optional<double> threshold;
  size_t lowest = 0;
  double found = 0;
  Sweep([&](size_t bin, double reached, double recall) {
    threshold = 2;
    // A lower bin that finds nothing more is no gain.
    if (reached < precision || (lowest != 0 && recall <= found)) return;
    lowest = bin;
    found = recall;
  });
  return lowest != 0 ? ProbabilityAt(static_cast<double>(lowest))
                     : threshold.value_or(precision);
}

double LabelRecord::BestF1() const {
  std::optional<double> best;
  Sweep([&](size_t /*bin*/, double precision, double recall) {
    best = std::max(best.value_or(0),
                    2 * precision * recall / (precision + recall));
  });
  return best.value_or(1);
}

double LabelRecord::support() const {
  return std::accumulate(right_.begin(), right_.end(), 0.0);
}

}  // namespace tamis
