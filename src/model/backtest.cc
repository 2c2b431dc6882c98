#include "model/backtest.h"

#include <algorithm>
#include <numeric>

#include "model/probes.h"

namespace tamis {
namespace {

constexpr size_t kMaxValues = size_t{2} << 20;
constexpr size_t kMaxExamples = 20000;
constexpr uint32_t kNotKept = UINT32_MAX;

// Most labels of a document are far behind, and plainly not its own. A curve is
// fitted to one in kThinning of those.
constexpr double kFarBehind = -2.5;
constexpr size_t kThinning = 8;
constexpr size_t kMaxPooledPoints = 30000;

// How strongly a label's curve is drawn to that of all labels together, and
// that to the plain one.
constexpr Regression::Vector kLabelPull = {30, 30, 1};
constexpr Regression::Vector kPooledPull = {2, 2, 0.5};

// A knot's shift is drawn to 0 as if by this many cases of each outcome.
constexpr double kImaginedCases = 10;
constexpr float kLeastSlope = 0.2F;

// The bend that makes the curves' probabilities come out right near each knot.
Bend FitBend(std::span<const std::vector<Regression::Point>> points,
             std::span<const LabelRecord> records) {
  struct Sums {
    double right = kImaginedCases, wrong = kImaginedCases;
  };
  std::array<Sums, Bend::kKnots> found{};
  std::array<Sums, Bend::kKnots> expected{};
  for (size_t c = 0; c < points.size(); ++c) {
    for (const auto& [terms, right, wrong] : points[c]) {
      const double log_odds = std::inner_product(terms.begin(), terms.end(),
                                                 records[c].curve.begin(), 0.0);
      const double probability = Sigmoid(log_odds);
      const auto [knot, part] = Bend::Place(log_odds);
      for (const auto& [place, share] :
           {std::pair(knot, 1 - part), std::pair(knot + 1, part)}) {
        found[place].right += share * right;
        found[place].wrong += share * wrong;
        expected[place].right += share * (right + wrong) * probability;
        expected[place].wrong += share * (right + wrong) * (1 - probability);
      }
    }
  }
  Bend bend;
  for (size_t i = 0; i < Bend::kKnots; ++i) {
    bend.shifts[i] =
        static_cast<float>(std::log(found[i].right / expected[i].right *
                                    expected[i].wrong / found[i].wrong));
    if (i > 0)
      bend.shifts[i] =
          std::max(bend.shifts[i], bend.shifts[i - 1] - 1 + kLeastSlope);
  }
  return bend;
}

}  // namespace

Backtest::Backtest(std::span<const Sample> lessons, const Examples* examples,
                   size_t labels)
    : lessons_(lessons),
      examples_(*examples),
      labels_(labels),
      room_(std::min(kMaxValues / std::max<size_t>(labels, 1), kMaxExamples)),
      places_(examples->all().size(), kNotKept) {
  const auto calibrated = static_cast<size_t>(
      std::ranges::count_if(examples->all(), [](const Sample& example) {
        return example.trace->stage() == Trace::Stage::kFitted;
      }));
  period_ = calibrated / (room_ + 1) + 1;
}

void Backtest::Keep(size_t example, const Scores& scores) {
  const Sample& sample = examples_.all()[example];
  if (places_[example] == kNotKept) {
    const bool chosen = sample.trace->stage() == Trace::Stage::kFitted &&
                        example % period_ == 0 &&
                        (!examples_.only_probes() || IsProbe(sample.content));
    if (kept_.size() == room_ || !chosen) return;
    places_[example] = static_cast<uint32_t>(kept_.size());
    kept_.push_back({static_cast<uint32_t>(example)});
    values_.resize(values_.size() + labels_);
  }
  kept_[places_[example]].resemblance = static_cast<float>(scores.resemblance);
  std::copy_n(scores.values.begin(), labels_,
              &values_[places_[example] * labels_]);
}

void Backtest::FitCurves(std::span<LabelRecord> records) const {
  if (labels_ < 2) return;
  struct Frame {
    double mean, first, second;
  };
  std::vector<Frame> frames;
  std::vector<double> values;
  for (size_t k = 0; k < kept_.size(); ++k) {
    values.assign(ValuesOf(k).begin(), ValuesOf(k).end());
    const Leaders leaders = Leaders::Of(values);
    frames.push_back({std::reduce(values.begin(), values.end()) /
                          static_cast<double>(labels_),
                      values[leaders.first], values[leaders.second]});
  }
  std::vector<std::vector<Regression::Point>> points(labels_);
  size_t count = 0;
  for (size_t k = 0; k < kept_.size(); ++k) {
    const auto right = examples_.all()[kept_[k].example].right_labels();
    const auto [mean, first, second] = frames[k];
    for (uint32_t c = 0; c < labels_; ++c) {
      const double value = ValuesOf(k)[c];
      const bool own = std::ranges::find(right, c) != right.end();
      const bool thinned = !own && value - first < kFarBehind;
      if (thinned && (k + c) % kThinning != 0) continue;
      const double weight = thinned ? kThinning : 1;
      points[c].push_back(
          {LabelTerms(value, mean, value == first ? second : first),
           own ? weight : 0, own ? 0 : weight});
      ++count;
    }
  }
  std::vector<Regression::Point> pooled;
  const size_t period = count / kMaxPooledPoints + 1;
  for (size_t c = 0, i = 0; c < labels_; ++c) {
    for (const Regression::Point& point : points[c]) {
      if (i++ % period == 0) pooled.push_back(point);
    }
  }
  // A higher score never makes a label less probable.
  Regression regression = {
      LabelRecord::kPlainCurve, {0, 0, -50}, {50, 50, 50}, kPooledPull};
  regression.start = regression.Fit(pooled);
  regression.pull = kLabelPull;
  for (size_t c = 0; c < labels_; ++c) {
    records[c].curve = regression.Fit(points[c]);
  }
  const Bend bend = FitBend(points, records);
  for (LabelRecord& record : records) record.bend = bend;
}

void Backtest::Run(const Rules& rules, std::span<LabelRecord> records) const {
  const std::span<const Sample> examples = examples_.all();
  Scores scores = {.familiar = 1};
  Result result;
  std::vector<double> right(labels_);
  for (size_t k = 0; k < kept_.size(); ++k) {
    const Sample& example = examples[kept_[k].example];
    scores.values.assign(ValuesOf(k).begin(), ValuesOf(k).end());
    scores.resemblance = kept_[k].resemblance;
    Judge(rules, scores, &result);

    std::ranges::fill(right, 0);
    for (const uint32_t i : examples_.LessonsOf(kept_[k].example)) {
      for (const uint32_t c : lessons_[i].labels) {
        right[c] += InLessons(lessons_[i].weight) / InLessons(example.weight);
      }
    }
    for (size_t i = 0; i < result.probabilities.size(); ++i) {
      const uint32_t c = rules.numbers[i];
      const double probability = result.probabilities[i];
      if (right[c] > 0 || probability >= LabelRecord::kLeastProbability) {
        records[c].Add(probability, right[c], std::max(1 - right[c], 0.0));
      }
    }
  }
}

}  // namespace tamis
