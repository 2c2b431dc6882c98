#include "eval/metrics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "output/text.h"

namespace tamis {
namespace {

using ::testing::ElementsAre;

Metrics OfMatrix(const std::vector<std::vector<size_t>>& matrix) {
  std::vector<Prediction> predictions;
  std::vector<std::string> labels;
  for (size_t truth = 0; truth < matrix.size(); ++truth) {
    labels.emplace_back(1, static_cast<char>('a' + truth));
    for (size_t given = 0; given < matrix.size(); ++given) {
      Prediction one = {.truths = {truth},
                        .givens = {given},
                        .best = given,
                        .probability = 1};
      one.probabilities.resize(matrix.size());
      one.probabilities[given] = 1;
      predictions.insert(predictions.end(), matrix[truth][given], one);
    }
  }
  return Measure(labels, predictions);
}

// A verdict between two labels, from the probability of the second.
Prediction Between(size_t truth, double second) {
  const double best = std::max(second, 1 - second);
  const double odds = std::log(best / (1 - best));
  const size_t given = second > 0.5 ? 1 : 0;
  return {.truths = {truth},
          .givens = {given},
          .best = given,
          .certainty = best > 0.85 ? Certainty::kSure : Certainty::kUnsure,
          .probability = best,
          .log_odds = odds,
          .score = odds,
          .probabilities = {1 - second, second}};
}

TEST(Metrics, ThreeLabels) {
  const Metrics metrics = OfMatrix({{8, 1, 1}, {2, 3, 1}, {0, 1, 3}});
  EXPECT_DOUBLE_EQ(metrics.accuracy, 0.7);
  // The binomial distribution's, for 14 of 20.
  EXPECT_NEAR(metrics.accuracy_interval.first, 0.4572108, 1e-7);
  EXPECT_NEAR(metrics.accuracy_interval.second, 0.8810684, 1e-7);
  EXPECT_DOUBLE_EQ(metrics.no_information_rate, 0.5);
  EXPECT_NEAR(metrics.p_value, 60460.0 / (1 << 20), 1e-12);
  EXPECT_NEAR(metrics.kappa, (0.7 - 0.375) / (1 - 0.375), 1e-12);
  EXPECT_NEAR(metrics.macro_f1, (0.8 + 6.0 / 11 + 6.0 / 9) / 3, 1e-12);

  const LabelMetrics& b = metrics.by_label[1];
  EXPECT_EQ(b.support, 6);
  EXPECT_DOUBLE_EQ(b.precision, 0.6);
  EXPECT_DOUBLE_EQ(b.recall, 0.5);
  EXPECT_DOUBLE_EQ(b.specificity, 12.0 / 14);
  EXPECT_DOUBLE_EQ(b.negative_predictive_value, 0.8);
  EXPECT_DOUBLE_EQ(b.prevalence, 0.3);
  EXPECT_DOUBLE_EQ(b.balanced_accuracy, (0.5 + 12.0 / 14) / 2);

  const Confusion largest = LargestConfusions(metrics, 1).at(0);
  EXPECT_EQ(std::tuple(largest.truth, largest.given, largest.documents),
            std::tuple(1, 0, 2));
}

TEST(Metrics, ProbabilitiesAndTies) {
  const Metrics metrics =
      Measure({"ham", "spam"}, std::vector{Between(0, 0.1), Between(0, 0.9),
                                           Between(1, 0.9), Between(1, 0.3)});
  EXPECT_DOUBLE_EQ(metrics.roc_area, 2.5 / 4);
  EXPECT_NEAR(metrics.log_loss, -std::log(0.9 * 0.1 * 0.9 * 0.3) / 4, 1e-12);
  EXPECT_NEAR(metrics.calibration_error, (2.7 - 2 + 0.7) / 4, 1e-12);
  EXPECT_DOUBLE_EQ(metrics.unsure_rate, 0.25);
  EXPECT_EQ(metrics.ham_lost, 1);
  EXPECT_EQ(metrics.spam_caught, 1);
}

TEST(Metrics, SeveralLabels) {
  const auto verdict = [](LabelSet truths, std::vector<double> probabilities) {
    Prediction one = {.multi_label = true, .truths = std::move(truths)};
    for (size_t c = 0; c < probabilities.size(); ++c) {
      if (probabilities[c] > 0.5) one.givens.push_back(c);
    }
    one.best = std::ranges::max_element(probabilities) - probabilities.begin();
    one.probabilities = std::move(probabilities);
    return one;
  };
  const Metrics metrics = Measure(
      {"a", "b"},
      std::vector{verdict({0, 1}, {0.9, 0.9}), verdict({0}, {0.1, 0.9}),
                  verdict({0, 1}, {0.9, 0.1}), verdict({}, {0.1, 0.1})});
  EXPECT_DOUBLE_EQ(metrics.accuracy, 0.5);
  EXPECT_DOUBLE_EQ(metrics.micro_f1, 2.0 * 3 / (5 + 4));
  EXPECT_DOUBLE_EQ(metrics.macro_f1, (0.8 + 0.5) / 2);
  EXPECT_DOUBLE_EQ(metrics.precision_at_1, 0.5);
  EXPECT_NEAR(metrics.log_loss, -(5 * std::log(0.9) + 3 * std::log(0.1)) / 4,
              1e-12);
  EXPECT_NEAR(metrics.calibration_error, (3.6 - 3 + 2 - 0.4) / 5, 1e-12);
  EXPECT_THAT(metrics.confusion,
              ElementsAre(ElementsAre(2, 1, 0), ElementsAre(0, 1, 1)));
}

TEST(Folds, AreDisjointAndStratified) {
  Corpus corpus = {.items = std::vector<Item>(50),
                   .labels = {"a", "b"},
                   .truths = std::vector<LabelSet>(40, {0})};
  corpus.truths.resize(50, {1});
  std::vector<int> tested(50);
  for (const Split& split : StratifiedFolds(corpus, 5, /*seed=*/7)) {
    size_t rare = 0;
    for (const size_t place : split.test) {
      ++tested[place];
      rare += corpus.truths[place][0];
      EXPECT_FALSE(std::ranges::binary_search(split.train, place));
    }
    EXPECT_EQ(rare, 2);
    EXPECT_EQ(split.train.size(), 40);
  }
  EXPECT_EQ(tested, std::vector(50, 1));
}

TEST(TextTable, AlignsWideLetters) {
  EXPECT_EQ(FormatTable({{"好评", "1"}, {"bad", "22"}}, 1, ""),
            "好评   1\nbad   22\n");
}

}  // namespace
}  // namespace tamis
