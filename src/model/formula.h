// The formula of the corrected kind. A section with distinct features F scores
//
//   score(c) = x * sum over f in F of t(f) * (g(f) nb(c,f) + p(f) w[c,f]
//                                             + q(f)^2 v[c,f] / lessons with f)
//
//   nb  is the Naive Bayes log likelihood, log((count + alpha) / label's size);
//   g   fades it for features that most lessons have: bayes_share * rarity;
//   w   is the sum of the steps of a replay, which correct its mistakes;
//   q   the gain, grows with how far the labels' nb lie apart;
//   p   is q without the live lessons. Lessons of one label would otherwise
//       strengthen all of w that favours it, and so tilt every verdict;
//   v   is the sum of the live steps, which thus go to the rare features;
//   t   grows with how often the document repeats the feature;
//   x   the scale, shrinks with the size of F.
//
// The totals in it are held at their values of the last replay, so the term of
// one feature can be folded into a ready-made weight for each label. Only the
// labels' sizes move on; they are taken out of the sum.
//
// All is integers or plain IEEE arithmetic, so every machine gets the same
// bits.

#ifndef TAMIS_MODEL_FORMULA_H_
#define TAMIS_MODEL_FORMULA_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "model/count_table.h"
#include "model/fixed_log.h"
#include "model/recipe.h"
#include "model/weights.h"

namespace tamis {

// What a replay found in all of its lessons.
struct Totals {
  using BySection = std::array<uint64_t, kSections>;

  void Save(Encoder* out) const;
  void Load(Decoder* in);

  uint64_t lessons = 0;          // Each counts once for each of its labels.
  BySection vocabulary{};        // Distinct features.
  std::vector<BySection> sizes;  // For each of its labels, the sum of counts.
};

class Formula {
 public:
  // The spread of a feature's nb, from its labels' counts.
  class Spread {
   public:
    Spread(const Formula& formula, int section)
        : formula_(formula),
          section_(section),
          absent_(formula.label_count()),
          absent_log_sizes_(formula.log_size_sums_[section]) {}

    // REQUIRES for both: `evidence` is Evidence() of the label's count.
    void Add(uint32_t label, float evidence);
    // What Width() would be if the label had only this evidence.
    // REQUIRES: Add() has been called with `old`.
    float WidthWith(uint32_t label, float old, float evidence) const;

    float Width() const { return Width(high_, low_); }

   private:
    static constexpr float kFar = std::numeric_limits<float>::max();

    float Width(float high, float low) const;

    const Formula& formula_;
    const int section_;
    float high_ = -kFar, second_ = -kFar, low_ = kFar;
    // The labels without a count are taken as one, of their average size.
    size_t absent_;
    int64_t absent_log_sizes_;
  };

  Formula(const Tuning& tuning, double alpha, Totals totals);

  const Tuning& tuning() const { return *tuning_; }
  const Totals& totals() const { return totals_; }
  // How many labels the replay had. Later ones start level with their average.
  size_t label_count() const { return totals_.sizes.size(); }

  // How much a count raises nb.
  float Evidence(uint32_t count) const {
    return ToFloat(FixedLog(static_cast<float>(count) + alpha_) - log_alpha_);
  }
  // The logarithm of nb's denominator, for a label of this size.
  float LogSize(int section, uint64_t size) const;

  // From 1 for a feature that all lessons have, to Weights::kMaxRarity.
  int Rarity(uint32_t lessons) const;
  float BayesShare(int rarity) const {
    return tuning_->bayes_share * Share(rarity);
  }
  float Gain(float spread, int rarity) const;
  double Scale(int section, size_t size) const;

  // t, in units of 1 / Weights::kOneTerm.
  float TermWeight(uint8_t count) const { return term_weights_[count]; }
  // Returns TermWeight() for each key. Valid until this thread's next call.
  std::span<const int32_t> TermWeights(const SparseVector& vector) const;

  // Folds one feature, from its rows of fitted and of live lessons. `flagged`
  // is the number of the flagged label. Returns how much of a live step it
  // takes.
  float Fold(CountTable::Row fitted, CountTable::Row live, uint32_t flagged,
             Weights::Row* folded) const;

 private:
  static float ToFloat(int64_t fixed) {
    return static_cast<float>(fixed) * (1.0F / kFixedOne);
  }
  static float Share(int rarity) {
    return static_cast<float>(rarity) * (1.0F / Weights::kMaxRarity);
  }
  int32_t FixedLogSize(int section, uint64_t size) const;
  int32_t FittedLogSize(int section, uint32_t label) const {
    return log_sizes_[section][std::min<size_t>(label, label_count())];
  }

  const Tuning* tuning_;
  float alpha_;
  Totals totals_;

  int32_t log_alpha_;
  float rarity_per_log_;
  float min_strength_;
  // By label, with the average as the last; and their sums without that.
  std::array<std::vector<int32_t>, kSections> log_sizes_;
  std::array<int64_t, kSections> log_size_sums_{};
  std::array<double, kSections> min_sizes_{};
  std::array<float, Repeat::kMaxCount + 1> term_weights_{};
};

}  // namespace tamis

#endif  // TAMIS_MODEL_FORMULA_H_
