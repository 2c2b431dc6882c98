#ifndef TAMIS_MODEL_CALIBRATOR_H_
#define TAMIS_MODEL_CALIBRATOR_H_

#include <array>
#include <cstdint>
#include <vector>

#include "util/coding.h"

namespace tamis {

// Learns what a model's scores are worth, from how its lessons were scored just
// before they were learned.
//
// A document's *lead* is its best score less its second best. The calibrator
// keeps a histogram of leads for each label, split into right and wrong
// verdicts. Being integer counts, it forgets a lesson exactly.
class Calibrator {
 public:
  // Without evidence, the log odds of a lead are taken to be
  // `linear` * lead + `logarithmic` * log(1 + lead).
  struct Curve {
    double linear = 0;
    double logarithmic = 0;
    double offset = 0;  // Stays 0 with two labels, where a tie is even odds.
  };

  explicit Calibrator(Curve expected) : expected_(expected), curve_(expected) {}

  // The histogram bin for a lesson: never 0, and negative if it was wrong.
  static int16_t Bin(double lead, bool right);
  static bool IsBin(int16_t bin);

  void Add(uint32_t label, int16_t bin, int sign);

  // Call after a change. The curve depends on the histograms alone.
  void Fit(bool two_labels);

  // The log odds that a verdict with this lead is right. It never falls as the
  // lead grows, even if every lesson was a correction.
  double LogOdds(double lead) const;

  // The lead that no more than `rate` of the label's documents are expected to
  // reach with a wrong verdict. It is cautious while lessons are few, and
  // infinite if they are too few to tell.
  double SafeLead(uint32_t label, double rate) const;

  void Save(Encoder* out) const;
  void Load(Decoder* in);

 private:
  static constexpr int kBins = 127;  // On each side.
  using Histogram = std::array<uint32_t, 2 * kBins + 1>;

  Curve expected_;
  Curve curve_;
  Histogram all_{};
  std::vector<Histogram> by_label_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_CALIBRATOR_H_
