#include "model/blend.h"

#include <algorithm>
#include <numeric>

#include "model/judge.h"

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

Blend MostProbable(const ScoreTable& own, const ScoreTable& starter,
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

// Whether the lessons of each label nearly always find each other. The
// starter's mistakes have too little in common for that.
bool AreConsistent(const ScoreTable& own, std::span<const uint32_t> labels) {
  constexpr double kMostErrors = 0.15;
  std::vector<double> lessons(own.labels());
  std::vector<double> errors(own.labels());
  for (size_t i = 0; i < labels.size(); ++i) {
    ++lessons[labels[i]];
    errors[labels[i]] += own[i][labels[i]] < std::ranges::max(own[i]) ? 1 : 0;
  }
  double excess = 0;
  for (size_t c = 0; c < lessons.size(); ++c) {
    if (lessons[c] == 0) continue;
    excess += (errors[c] + 1) / (lessons[c] + 2) - kMostErrors;
  }
  return excess < 0;
}

// From 0 for lessons that may be a fair sample, to 1 for those that are surely
// chosen: they have one label, or the starter does far worse on them than by
// chance.
double ChosenShare(const ScoreTable& own, const ScoreTable& starter,
                   std::span<const uint32_t> labels) {
  // With more right than this, the lessons are no list of its mistakes.
  constexpr double kManyRight = 15;
  if (std::ranges::min(labels) == std::ranges::max(labels)) return 1;
  if (AreConsistent(own, labels)) return 0;
  double right = 0;
  double by_chance = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    // It scores 0 for the labels that it lacks.
    const std::span<const double> scores = starter[i];
    if (scores[labels[i]] == 0) continue;
    right += scores[labels[i]] == std::ranges::max(scores) ? 1 : 0;
    by_chance += 1 / static_cast<double>(std::ssize(scores) -
                                         std::ranges::count(scores, 0.0));
  }
  if (by_chance == 0) return 0;
  // This goes from 1 at 0.6 times the count by chance, to 0 at 1.2 times.
  return std::clamp(2 - right / (0.6 * by_chance), 0.0, 1.0) * kManyRight /
         std::max(right, kManyRight);
}

// The blend for lessons that are surely chosen.
Blend ForChosen(const ScoreTable& own, const ScoreTable& starter,
                std::span<const uint32_t> labels, const Blend& expected,
                const Assistance& settings) {
  Blend blend = {settings.chosen_share * expected.own, expected.starter,
                 std::vector<double>(own.labels())};
  const double part =
      settings.chosen_centring * blend.own / static_cast<double>(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t c = 0; c < own.labels(); ++c) {
      blend.offsets[c] -= part * own[i][c];
    }
  }
  // A label that the starter lacks has nothing else to speak for it. So it is
  // raised, if need be, until it wins half of its lessons. A few lessons cannot
  // yet tell their kind of text from others, so they get only part of that.
  constexpr double kEnoughLessons = 20;
  std::vector<std::vector<double>> leads(own.labels());
  std::vector<double> values;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (starter[i][labels[i]] != 0) continue;
    values.assign(own[i].begin(), own[i].end());
    blend.Apply(starter[i], values);
    leads[labels[i]].push_back(Leaders::Of(values).LeadOf(labels[i], values));
  }
  for (size_t c = 0; c < leads.size(); ++c) {
    if (leads[c].empty()) continue;
    std::ranges::sort(leads[c]);
    const double lack = std::max(-leads[c][leads[c].size() / 2], 0.0);
    const double enough =
        std::min(static_cast<double>(leads[c].size()) / kEnoughLessons, 1.0);
    blend.offsets[c] += enough * enough * lack;
  }
  return blend;
}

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
  Blend blend = MostProbable(own, starter, labels, expected, settings);
  if (expected.starter == 0 || labels.empty()) return blend;
  const double share = blend.chosen = ChosenShare(own, starter, labels);
  if (share == 0) return blend;
  const Blend chosen = ForChosen(own, starter, labels, expected, settings);
  blend.own += share * (chosen.own - blend.own);
  blend.starter += share * (chosen.starter - blend.starter);
  for (size_t c = 0; c < own.labels(); ++c) {
    blend.offsets[c] += share * (chosen.offsets[c] - blend.offsets[c]);
  }
  return blend;
}

}  // namespace tamis
