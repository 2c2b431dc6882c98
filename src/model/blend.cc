#include "model/blend.h"

#include <algorithm>
#include <numeric>

namespace tamis {
namespace {

constexpr int kIterations = 24;
// The numbers move at once and overlap in effect, so each goes only this part
// of its way.
constexpr double kDamping = 0.4;
// However little the lessons seem to tell, new ones must have an effect.
constexpr double kMinOwn = 0.2;

// exp(x) for x <= 0, in arithmetic that every machine does alike.
double Exp(double x) {
  double power = std::max(1 + x / 1024, 0.9);
  for (int i = 0; i < 10; ++i) power *= power;
  return power;
}

// Turns scores into probabilities.
void Softmax(std::span<double> values) {
  const double highest = std::ranges::max(values);
  double sum = 0;
  for (double& value : values) sum += value = Exp(value - highest);
  for (double& value : values) value /= sum;
}

// Newton's step for one number of the blend.
class Move {
 public:
  // `pull` is how strongly it is drawn to the expected value.
  Move(double value, double expected, double pull)
      : slope_(pull * (expected - value)), curvature_(pull) {}

  // For a lesson where the number multiplies `terms`.
  void Add(std::span<const double> terms, std::span<const double> probabilities,
           uint32_t label) {
    const double mean = std::inner_product(terms.begin(), terms.end(),
                                           probabilities.begin(), 0.0);
    slope_ += terms[label] - mean;
    for (size_t c = 0; c < terms.size(); ++c) {
      curvature_ += probabilities[c] * (terms[c] - mean) * (terms[c] - mean);
    }
  }

  // For a lesson where it is added to the score of one label.
  void Add(double probability, bool right) {
    slope_ += (right ? 1 : 0) - probability;
    curvature_ += probability * (1 - probability);
  }

  double size() const {
    return kDamping * std::clamp(slope_ / curvature_, -1.0, 1.0);
  }

 private:
  double slope_, curvature_;
};

}  // namespace

void Blend::Apply(std::span<const double> from_starter,
                  std::span<double> scores) const {
  for (size_t c = 0; c < scores.size(); ++c) {
    scores[c] = own * scores[c] +
                (c < from_starter.size() ? starter * from_starter[c] : 0) +
                (c < offsets.size() ? offsets[c] : 0);
  }
}

Blend FitBlend(const ScoreTable& own, const ScoreTable& starter,
               std::span<const uint32_t> labels, const Blend& expected,
               const Assistance& settings) {
  Blend blend = expected;
  blend.offsets.resize(own.labels());
  std::vector<double> values(own.labels());
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    Move own_move(blend.own, expected.own, settings.share_pull);
    Move starter_move(blend.starter, expected.starter, settings.share_pull);
    std::vector<Move> offset_moves;
    for (const double offset : blend.offsets) {
      offset_moves.emplace_back(offset, 0, settings.offset_pull);
    }
    for (size_t i = 0; i < labels.size(); ++i) {
      std::ranges::copy(own[i], values.begin());
      blend.Apply(starter[i], values);
      Softmax(values);
      own_move.Add(own[i], values, labels[i]);
      starter_move.Add(starter[i], values, labels[i]);
      for (size_t c = 0; c < values.size(); ++c) {
        offset_moves[c].Add(values[c], c == labels[i]);
      }
    }
    blend.own = std::max(blend.own + own_move.size(), kMinOwn);
    blend.starter = std::max(blend.starter + starter_move.size(), 0.0);
    for (size_t c = 0; c < values.size(); ++c) {
      blend.offsets[c] += offset_moves[c].size();
    }
  }
  return blend;
}

}  // namespace tamis
