#include "eval/metrics.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numeric>

namespace tamis {
namespace {

constexpr size_t kCalibrationBins = 15;
constexpr double kMinProbability = 1e-15;
// A curve keeps a point when it has moved this far.
constexpr double kCurveResolution = 0.001;

double Ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? NAN
                    : static_cast<double>(part) / static_cast<double>(whole);
}

void Extend(double x, double y, Points* curve) {
  if (curve->empty() || (x == 1 && y == 1) ||
      std::abs(x - curve->back().first) + std::abs(y - curve->back().second) >
          kCurveResolution) {
    curve->emplace_back(x, y);
  }
}

// With two labels, the model's own score ranks; it has no ties from rounding.
double RankOf(const Prediction& prediction, size_t label) {
  if (prediction.probabilities.size() != 2) return LogOddsOf(prediction, label);
  return prediction.given == label ? prediction.score : -prediction.score;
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
    ranked.emplace_back(-RankOf(one, label), one.truth == label);
  }
  std::ranges::sort(ranked);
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

LabelMetrics MeasureLabel(const Metrics& all, size_t label) {
  const std::vector<uint64_t>& row = all.confusion[label];
  uint64_t given = 0;
  for (const auto& other : all.confusion) given += other[label];
  LabelMetrics metrics;
  metrics.support = std::accumulate(row.begin(), row.end(), uint64_t{0});
  const uint64_t hits = row[label];
  const uint64_t rejections = all.documents - metrics.support - (given - hits);
  metrics.precision = Ratio(hits, given);
  metrics.recall = Ratio(hits, metrics.support);
  metrics.f1 = Ratio(2 * hits, given + metrics.support);
  metrics.specificity = Ratio(rejections, all.documents - metrics.support);
  metrics.negative_predictive_value = Ratio(rejections, all.documents - given);
  metrics.prevalence = Ratio(metrics.support, all.documents);
  metrics.balanced_accuracy = (metrics.recall + metrics.specificity) / 2;
  return metrics;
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

void MeasureAgreement(Metrics* metrics) {
  uint64_t right = 0;
  double chance = 0;
  for (size_t c = 0; c < metrics->labels.size(); ++c) {
    right += metrics->confusion[c][c];
    const double prevalence = metrics->by_label[c].prevalence;
    metrics->no_information_rate =
        std::max(metrics->no_information_rate, prevalence);
    for (const auto& row : metrics->confusion) {
      chance += prevalence * Ratio(row[c], metrics->documents);
    }
  }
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
  for (const Prediction& one : predictions) {
    const double of_truth = one.given ? one.probabilities[one.truth]
                                      : Ratio(1, metrics->labels.size());
    metrics->log_loss -=
        std::log(std::max(of_truth, kMinProbability)) / documents;
    Metrics::Bin& bin = metrics->reliability[std::min(
        static_cast<size_t>(one.probability * kCalibrationBins),
        kCalibrationBins - 1)];
    ++bin.documents;
    bin.probability += one.probability;
    bin.accuracy += one.given == one.truth ? 1 : 0;
  }
  for (Metrics::Bin& bin : metrics->reliability) {
    if (bin.documents == 0) continue;
    metrics->calibration_error +=
        std::abs(bin.accuracy - bin.probability) / documents;
    bin.probability /= static_cast<double>(bin.documents);
    bin.accuracy /= static_cast<double>(bin.documents);
  }
}

void MeasureCertainty(std::span<const Prediction> predictions,
                      Metrics* metrics) {
  const std::vector<std::string>& labels = metrics->labels;
  if (std::ranges::count(labels, "ham") + std::ranges::count(labels, "spam") ==
      2) {
    metrics->ham_lost = metrics->spam_caught = 0;
  }
  uint64_t unsure = 0;
  for (const Prediction& one : predictions) {
    unsure += one.sure() ? 0 : 1;
    if (!one.sure()) continue;
    metrics->sure_and_wrong += one.given == one.truth ? 0 : 1;
    if (!metrics->ham_lost || labels[*one.given] != "spam") continue;
    if (labels[one.truth] == "ham") ++*metrics->ham_lost;
    if (labels[one.truth] == "spam") ++*metrics->spam_caught;
  }
  metrics->unsure_rate = Ratio(unsure, predictions.size());
}

void Warn(Metrics* metrics) {
  constexpr size_t kMaxNamedLabels = 10;
  std::vector<std::string> names;
  uint64_t documents = 0;
  for (size_t c = 0; c < metrics->labels.size(); ++c) {
    const LabelMetrics& label = metrics->by_label[c];
    if (label.support == 0 || label.recall > 0) continue;
    names.push_back("'" + metrics->labels[c] + "'");
    documents += label.support;
  }
  if (const size_t count = names.size(); count > 0) {
    if (count > kMaxNamedLabels) {
      names.resize(kMaxNamedLabels);
      names.back() = fmt::format("and {} more", count - kMaxNamedLabels + 1);
    }
    metrics->warnings.push_back(fmt::format(
        "{} {} never found: all {} of {} documents got another label, which an "
        "accuracy of {:.1f}% hides. Try --priors uniform or --balance "
        "undersample",
        fmt::join(names, ", "), count == 1 ? "is" : "are", documents,
        count == 1 ? "its" : "their", 100 * metrics->accuracy));
  }
  if (metrics->p_value > 0.05) {
    metrics->warnings.push_back(fmt::format(
        "the accuracy is not clearly better than always giving the most common "
        "label, which would score {:.1f}%",
        100 * metrics->no_information_rate));
  }
}

}  // namespace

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
  std::vector<const Prediction*> wrong;
  for (const Prediction& one : predictions) {
    if (one.truth_was_known && one.given != one.truth) wrong.push_back(&one);
  }
  std::ranges::stable_sort(wrong, {}, [](const Prediction* one) {
    return std::pair(one->probabilities[one->truth], -one->log_odds);
  });
  wrong.resize(std::min(wrong.size(), count));
  return wrong;
}

double LogOddsOf(const Prediction& prediction, size_t label) {
  if (!prediction.given) return 0;
  if (prediction.given == label) return prediction.log_odds;
  if (prediction.probabilities.size() == 2) return -prediction.log_odds;
  const double p = std::max(prediction.probabilities[label], 1e-300);
  return std::log(p) - std::log1p(-p);
}

Metrics Measure(const std::vector<std::string>& labels,
                std::span<const Prediction> predictions) {
  Metrics metrics;
  metrics.labels = labels;
  metrics.documents = predictions.size();
  metrics.confusion.assign(labels.size(),
                           std::vector<uint64_t>(labels.size() + 1));
  for (const Prediction& one : predictions) {
    ++metrics.confusion[one.truth][one.given.value_or(labels.size())];
  }
  for (size_t c = 0; c < labels.size(); ++c) {
    Rank(predictions, c,
         &metrics.by_label.emplace_back(MeasureLabel(metrics, c)));
  }
  metrics.macro_f1 = MeanOf(metrics, &LabelMetrics::f1);
  metrics.roc_area = MeanOf(metrics, &LabelMetrics::roc_area);
  MeasureAgreement(&metrics);
  MeasureProbabilities(predictions, &metrics);
  MeasureCertainty(predictions, &metrics);
  Warn(&metrics);
  return metrics;
}

}  // namespace tamis
