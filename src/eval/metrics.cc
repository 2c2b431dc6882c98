#include "eval/metrics.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

namespace tamis {
namespace {

constexpr size_t kCalibrationBins = 15;
constexpr double kMinProbability = 1e-15;
// A curve keeps a point when it has moved this far.
constexpr double kCurveResolution = 0.001;

void Extend(double x, double y, Points* curve) {
  if (curve->empty() || (x == 1 && y == 1) ||
      std::abs(x - curve->back().first) + std::abs(y - curve->back().second) >
          kCurveResolution) {
    curve->emplace_back(x, y);
  }
}

// With two labels, the model's own score ranks; it has no ties from rounding.
double RankOf(const Prediction& prediction, size_t label) {
  if (prediction.multi_label || prediction.probabilities.size() != 2) {
    return LogOddsOf(prediction, label);
  }
  return prediction.best == label ? prediction.score : -prediction.score;
}

void Rank(std::span<const Prediction> predictions, size_t label,
          LabelMetrics* metrics) {
  const uint64_t positives = metrics->support;
  const uint64_t negatives = predictions.size() - positives;
  metrics->roc_area = NAN;
  if (positives == 0 || negatives == 0) return;
  std::vector<std::pair<double, bool>> ranked;
  ranked.reserve(predictions.size());
  for (const Prediction& one : predictions) {
    ranked.emplace_back(-RankOf(one, label), one.Has(label));
  }
  // With many labels, this sort is most of an evaluation.
  boost::sort::pdqsort_branchless(
      ranked.begin(), ranked.end(),
      [](const auto& a, const auto& b) { return a.first < b.first; });
  metrics->roc = {{0, 0}};
  double area = 0;
  uint64_t hits = 0;
  uint64_t alarms = 0;
  for (size_t i = 0; i < ranked.size();) {
    const uint64_t earlier_hits = hits;
    const uint64_t earlier_alarms = alarms;
    for (const double score = ranked[i].first;
         i < ranked.size() && ranked[i].first == score; ++i) {
      ++(ranked[i].second ? hits : alarms);
    }
    area +=
        static_cast<double>((alarms - earlier_alarms) * (hits + earlier_hits)) /
        2;
    Extend(Ratio(alarms, negatives), Ratio(hits, positives), &metrics->roc);
    Extend(Ratio(hits, positives), Ratio(hits, hits + alarms),
           &metrics->precision_recall);
  }
  metrics->roc_area = area / static_cast<double>(positives * negatives);
}

void CountVerdict(const Prediction& one, Metrics* metrics) {
  for (const size_t g : one.givens) ++metrics->by_label[g].given;
  for (const size_t c : one.truths) {
    ++metrics->by_label[c].support;
    std::vector<uint64_t>& row = metrics->confusion[c];
    if (one.Gives(c)) {
      ++row[c];
      continue;
    }
    bool replaced = false;
    for (const size_t g : one.givens) {
      if (one.Has(g)) continue;
      ++row[g];
      replaced = true;
    }
    if (!replaced) ++row.back();
  }
}

void MeasureLabel(uint64_t documents, uint64_t hits, LabelMetrics* label) {
  const uint64_t rejections =
      documents - label->support - (label->given - hits);
  label->precision = Ratio(hits, label->given);
  label->recall = Ratio(hits, label->support);
  label->f1 = Ratio(2 * hits, label->given + label->support);
  label->specificity = Ratio(rejections, documents - label->support);
  label->negative_predictive_value =
      Ratio(rejections, documents - label->given);
  label->prevalence = Ratio(label->support, documents);
  label->balanced_accuracy = (label->recall + label->specificity) / 2;
}

double MeanOf(const Metrics& metrics, double LabelMetrics::*figure) {
  double sum = 0;
  double count = 0;
  for (const LabelMetrics& label : metrics.by_label) {
    if (std::isnan(label.*figure)) continue;
    sum += label.*figure;
    ++count;
  }
  return sum / count;
}

void MeasureAgreement(std::span<const Prediction> predictions,
                      Metrics* metrics) {
  uint64_t right = 0;
  uint64_t best_right = 0;
  for (const Prediction& one : predictions) {
    right += one.right() ? 1 : 0;
    best_right += one.best && one.Has(*one.best) ? 1 : 0;
  }
  double chance = 0;
  for (const LabelMetrics& label : metrics->by_label) {
    metrics->no_information_rate =
        std::max(metrics->no_information_rate, label.prevalence);
    chance += label.prevalence * Ratio(label.given, metrics->documents);
  }
  metrics->precision_at_1 = Ratio(best_right, metrics->documents);
  metrics->accuracy = Ratio(right, metrics->documents);
  metrics->kappa = (metrics->accuracy - chance) / (1 - chance);
  const auto hits = static_cast<double>(right);
  const auto misses = static_cast<double>(metrics->documents - right);
  metrics->accuracy_interval = {
      hits == 0 ? 0 : boost::math::ibeta_inv(hits, misses + 1, 0.025),
      misses == 0 ? 1 : boost::math::ibeta_inv(hits + 1, misses, 0.975)};
  metrics->p_value =
      hits == 0
          ? 1
          : boost::math::ibeta(hits, misses + 1, metrics->no_information_rate);
}

void MeasureProbabilities(std::span<const Prediction> predictions,
                          Metrics* metrics) {
  const auto documents = static_cast<double>(predictions.size());
  metrics->reliability.resize(kCalibrationBins);
  const auto add = [metrics](double probability, bool right) {
    Metrics::Bin& bin = metrics->reliability[std::min(
        static_cast<size_t>(probability * kCalibrationBins),
        kCalibrationBins - 1)];
    ++bin.documents;
    bin.probability += probability;
    bin.accuracy += right ? 1 : 0;
  };
  const auto lose = [&](double of_truth) {
    metrics->log_loss -=
        std::log(std::max(of_truth, kMinProbability)) / documents;
  };
  // The error is shared among the true labels. Among all verdicts on several,
  // the many labels that are plainly absent would hide it.
  size_t truths = 0;
  for (const Prediction& one : predictions) {
    truths += one.truths.size();
    if (!one.multi_label) {
      lose(one.best ? one.TrueProbability() : Ratio(1, metrics->labels.size()));
      add(one.probability, one.right());
      continue;
    }
    for (size_t c = 0; c < one.probabilities.size(); ++c) {
      const double probability = one.probabilities[c];
      lose(one.Has(c) ? probability : 1 - probability);
      add(probability, one.Has(c));
    }
  }
  for (Metrics::Bin& bin : metrics->reliability) {
    if (bin.documents == 0) continue;
    metrics->calibration_error +=
        std::abs(bin.accuracy - bin.probability) * Ratio(1, truths);
    bin.probability /= static_cast<double>(bin.documents);
    bin.accuracy /= static_cast<double>(bin.documents);
  }
}

void MeasureCertainty(std::span<const Prediction> predictions,
                      Metrics* metrics) {
  const std::vector<std::string>& labels = metrics->labels;
  if (!metrics->multi_label &&
      std::ranges::count(labels, "ham") + std::ranges::count(labels, "spam") ==
          2) {
    metrics->ham_lost = metrics->spam_caught = 0;
  }
  uint64_t unsure = 0;
  for (const Prediction& one : predictions) {
    unsure += one.sure() ? 0 : 1;
    if (!one.sure()) continue;
    metrics->sure_and_wrong += one.right() ? 0 : 1;
    if (!metrics->ham_lost || labels[*one.best] != "spam") continue;
    if (labels[one.truths[0]] == "ham") ++*metrics->ham_lost;
    if (labels[one.truths[0]] == "spam") ++*metrics->spam_caught;
  }
  metrics->unsure_rate = Ratio(unsure, predictions.size());
}

}  // namespace

double Ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? NAN
                    : static_cast<double>(part) / static_cast<double>(whole);
}

std::vector<Confusion> LargestConfusions(const Metrics& metrics, size_t count) {
  std::vector<Confusion> all;
  for (size_t c = 0; c < metrics.labels.size(); ++c) {
    for (size_t g = 0; g < metrics.labels.size(); ++g) {
      if (g != c && metrics.confusion[c][g] > 0)
        all.push_back({c, g, metrics.confusion[c][g]});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Confusion::documents);
  all.resize(std::min(all.size(), count));
  return all;
}

std::vector<const Prediction*> Suspects(std::span<const Prediction> predictions,
                                        size_t count) {
  std::vector<std::tuple<double, double, const Prediction*>> wrong;
  for (const Prediction& one : predictions) {
    if (one.truth_was_known && !one.right()) {
      wrong.emplace_back(one.TrueProbability(), -one.log_odds, &one);
    }
  }
  std::ranges::sort(wrong);
  std::vector<const Prediction*> worst(std::min(wrong.size(), count));
  for (size_t i = 0; i < worst.size(); ++i) worst[i] = std::get<2>(wrong[i]);
  return worst;
}

double LogOddsOf(const Prediction& prediction, size_t label) {
  if (!prediction.best) return 0;
  if (!prediction.multi_label) {
    if (prediction.best == label) return prediction.log_odds;
    if (prediction.probabilities.size() == 2) return -prediction.log_odds;
  }
  const double p =
      std::clamp(prediction.probabilities[label], 1e-300, 1 - kMinProbability);
  return std::log(p) - std::log1p(-p);
}

Metrics Measure(const std::vector<std::string>& labels,
                std::span<const Prediction> predictions) {
  Metrics metrics;
  metrics.labels = labels;
  metrics.documents = predictions.size();
  metrics.confusion.assign(labels.size(),
                           std::vector<uint64_t>(labels.size() + 1));
  metrics.multi_label = predictions[0].multi_label;
  metrics.by_label.resize(labels.size());
  for (const Prediction& one : predictions) CountVerdict(one, &metrics);
  for (size_t c = 0; c < labels.size(); ++c) {
    MeasureLabel(metrics.documents, metrics.confusion[c][c],
                 &metrics.by_label[c]);
    Rank(predictions, c, &metrics.by_label[c]);
  }
  metrics.micro_f1 = Quality(predictions);
  metrics.macro_f1 = MeanOf(metrics, &LabelMetrics::f1);
  metrics.roc_area = MeanOf(metrics, &LabelMetrics::roc_area);
  MeasureAgreement(predictions, &metrics);
  MeasureProbabilities(predictions, &metrics);
  MeasureCertainty(predictions, &metrics);
  return metrics;
}

}  // namespace tamis
