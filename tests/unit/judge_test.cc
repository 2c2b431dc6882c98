// From held-out leads to rules, and from scores to verdicts.

#include "model/judge.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "model/label_book.h"
#include "model/recipe.h"
#include "model/rules.h"
#include "unit/support.h"

namespace tamis {
namespace {

double Probability(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

TEST(Leaders, AreTheFirstTwoOfAStableSortOnEverySimdTarget) {
  ForEachSimdTarget([] {
    Dice dice(1);
    for (size_t size = 2; size < 100; ++size) {
      std::vector<double> scores(size);
      for (double& score : scores) score = -1.0 * dice.Below(size);
      std::vector<size_t> order(size);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
        return scores[a] > scores[b];
      });
      const Leaders leaders = Leaders::Of(scores);
      ASSERT_EQ(leaders.first, order[0]);
      ASSERT_EQ(leaders.second, order[1]);
    }
  });
}

TEST(Calibrator, FindsTheCurveThatTheLeadsCameFrom) {
  Dice dice(1);
  LeadHistogram leads;
  for (int i = 0; i < 40000; ++i) {
    const double lead = dice.Below(8000) / 1000.0;
    const bool right = dice.Below(100000) < 100000 * Probability(0.6 * lead);
    leads.Add(LeadHistogram::Bin(right ? lead : -lead), 1);
  }
  const Curve curve = Calibrate(leads, {.linear = 1}, /*two_labels=*/true);
  for (const double lead : {0.0, 0.5, 2.0, 6.0}) {
    EXPECT_NEAR(Probability(curve.LogOdds(lead)), Probability(0.6 * lead),
                0.01);
  }
  EXPECT_NEAR(Probability(curve.LogOdds(curve.LeadFor(0.9))), 0.9, 1e-4);
}

TEST(Calibrator, KeepsTheExpectedCurveWithoutEvidenceAndNeverFalls) {
  EXPECT_NEAR(Calibrate({}, {.linear = 1}, true).LogOdds(3), 3, 0.1);
  LeadHistogram all_wrong;
  for (int i = 1; i <= 500; ++i)
    all_wrong.Add(LeadHistogram::Bin(-i / 50.0), 1);
  const Curve curve = Calibrate(all_wrong, {.linear = 1}, true);
  EXPECT_GT(curve.LogOdds(5), curve.LogOdds(1));
  EXPECT_LT(Probability(curve.LogOdds(5)), 0.6);
}

TEST(LeadHistogram, GivesQuantilesAndForgetsExactly) {
  LeadHistogram leads;
  for (int i = 0; i < 1000; ++i)
    leads.Add(LeadHistogram::Bin(i / 100.0 - 1), 1);
  leads.Add(LeadHistogram::Bin(-50), 1);
  leads.Add(LeadHistogram::Bin(-50), -1);
  EXPECT_NEAR(leads.Quantile(0), -1, 0.1);
  EXPECT_NEAR(leads.Quantile(0.3), 2, 0.1);
  EXPECT_NEAR(leads.ShareFrom(2), 0.7, 0.02);
  EXPECT_TRUE(std::isinf(LeadHistogram().SafeLead(0.01)));
  EXPECT_GT(leads.SafeLead(0.001), leads.SafeLead(0.05));
}

// A filter whose lessons had leads of 2 to 12, and their headers half of that.
class JudgeTest : public testing::Test {
 protected:
  static constexpr uint32_t kHamNumber = 1;
  static constexpr uint32_t kSpamNumber = 0;

  JudgeTest() {
    held_out_.by_label.resize(2);
    for (int i = 0; i < 1000; ++i) {
      for (const uint32_t label : {kHamNumber, kSpamNumber})
        Note(label, 2 + i / 100.0);
    }
  }

  void Note(uint32_t label, double lead) {
    const int8_t bin = LeadHistogram::Bin(lead);
    held_out_.all.Add(bin, 1);
    held_out_.by_label[label].Add(bin, 1);
    if (label != kSpamNumber) return;
    held_out_.discounted.Add(bin, 1);
    held_out_.headers.Add(LeadHistogram::Bin(lead / 2), 1);
  }

  // Labels are numbered in this order.
  LabelBook Labels() const {
    LabelBook book;
    Trace trace;
    for (const auto& [name, lessons] :
         {std::pair("spam", uint64_t{1000}), std::pair("ham", ham_lessons_),
          std::pair("bulk", bulk_lessons_)}) {
      for (uint64_t i = 0; i < lessons; ++i) {
        book.Count({.trace = &trace, .labels = book.Numbers(name)}, 1);
      }
    }
    return book;
  }

  Flagging DescribeFlag() const {
    const LabelBook labels = Labels();
    ModelInfo info;
    DescribeRules(MakeRules({labels, held_out_}, options_), {labels, held_out_},
                  &info);
    return info.flagging.value_or(Flagging());
  }

  // The leads are spam's. The flag must agree with the threshold that is shown.
  Result Verdict(double lead, double header_lead = 0, double resemblance = 1,
                 Scores::Report report = Scores::Report::kNone) {
    Result result;
    Judge(MakeRules({Labels(), held_out_}, options_),
          {.values = {lead, 0, 0},
           .header_values = {header_lead, 0, 0},
           .familiar = 1,
           .resemblance = resemblance,
           .report = report},
          &result);
    EXPECT_EQ(result.flagged,
              result.label == "spam" && result.certainty == Certainty::kSure);
    if (result.certainty != Certainty::kNotReady) {
      EXPECT_EQ(result.flagged,
                result.ProbabilityOf("spam") >= DescribeFlag().threshold);
    }
    EXPECT_NEAR(
        std::reduce(result.probabilities.begin(), result.probabilities.end()),
        1, 1e-9);
    return result;
  }

  ModelOptions options_ = {.profile = Profile::kMail};
  uint64_t ham_lessons_ = 1000, bulk_lessons_ = 0;
  HeldOut held_out_;
};

TEST_F(JudgeTest, FlagsAllButTheWeakestSpam) {
  EXPECT_FALSE(Verdict(2.2).flagged);
  const Result result = Verdict(2.8);
  EXPECT_TRUE(result.flagged);
  EXPECT_EQ(result.scores, (std::vector{0.0, 2.8}));
  EXPECT_EQ(result.probability, result.probabilities[1]);
  EXPECT_EQ(DescribeFlag().threshold, 0.9);
  EXPECT_NEAR(DescribeFlag().expected_share, 0.95, 0.025);
}

TEST_F(JudgeTest, WrongHamLabelsDoNotSwitchTheFlagOff) {
  for (int i = 0; i < 20; ++i) Note(kHamNumber, -12);
  EXPECT_TRUE(Verdict(4).flagged);
  // Unless the user insists on the rate.
  options_.protect = {{"HAM", 0.001}};
  EXPECT_FALSE(Verdict(4, 4).flagged);
  EXPECT_LT(DescribeFlag().expected_share, 0.1);
}

TEST_F(JudgeTest, MailUnlikeAnySpamNeedsALargerLead) {
  EXPECT_TRUE(Verdict(5, 0, 0.7).flagged);
  const Result unfamiliar = Verdict(5, 0, 0.3);
  EXPECT_EQ(unfamiliar.label, "spam");
  EXPECT_EQ(unfamiliar.rule, Rule::kUnfamiliar);
  EXPECT_FALSE(unfamiliar.flagged);
  EXPECT_TRUE(Verdict(25, 0, 0.3).flagged);
}

TEST_F(JudgeTest, HeadersAloneCanFlagAMessageUnlessItsBodyIsClearlyHam) {
  EXPECT_FALSE(Verdict(1.5, 2).flagged);
  const Result padded = Verdict(3.5, 4, 0.1);
  EXPECT_TRUE(padded.flagged);
  EXPECT_EQ(padded.rule, Rule::kHeaders);
  EXPECT_EQ(Verdict(-3, 4).label, "ham");
}

TEST_F(JudgeTest, HeadersDoNotOverrideAProtectedThirdLabel) {
  bulk_lessons_ = 1000;
  held_out_.by_label.resize(3);
  for (int i = 0; i < 1000; ++i) Note(2, i < 20 ? -8 : 5);
  EXPECT_TRUE(Verdict(5, 5).flagged);
  options_.protect = {{"bulk", 0.001}};
  EXPECT_FALSE(Verdict(5, 5).flagged);
}

TEST_F(JudgeTest, LittleHamRaisesTheBarAndTooLittleIsNotReady) {
  // Among much ham, lessons that looked like spam are taken for wrong labels.
  for (int i = 0; i < 5; ++i) Note(kHamNumber, -5);
  EXPECT_TRUE(Verdict(4).flagged);
  ham_lessons_ = 50;
  EXPECT_FALSE(Verdict(4).flagged);
  EXPECT_TRUE(Verdict(12).flagged);
  ham_lessons_ = 49;
  const Result early = Verdict(30, 6);
  EXPECT_EQ(early.reason, "needs 1 more ham");
  EXPECT_LT(early.probability, 0.9);
}

TEST_F(JudgeTest, AThresholdIsAStrictnessThatLeavesTheProbabilitiesAlone) {
  const double probability = Verdict(1.5).probability;
  options_.threshold = probability;
  EXPECT_EQ(Verdict(1.5).probability, probability);
  EXPECT_TRUE(Verdict(1.51).flagged);
  EXPECT_FALSE(Verdict(1.49).flagged);
  EXPECT_FALSE(Verdict(5, 0, 0.1).flagged);
  options_.threshold = 0.999;
  EXPECT_FALSE(Verdict(2.8).flagged);
  EXPECT_LT(DescribeFlag().expected_share, 0.9);
}

TEST_F(JudgeTest, AUsersReportComesFirst) {
  for (const double threshold : {0.5, 0.9, 1.0}) {
    options_.threshold = threshold;
    const Result junked = Verdict(-9, -4, 0, Scores::Report::kJunked);
    EXPECT_TRUE(junked.flagged);
    EXPECT_EQ(junked.rule, Rule::kOwnReport);
    EXPECT_FALSE(Verdict(9, 9, 1, Scores::Report::kRescued).flagged);
  }
}

TEST(Judge, ManyLabelsShareWhatTheLeaderLeaves) {
  Rules rules = {.curve = {.linear = 1},
                 .max_stretch = RecipeOf({.recipe = "standard-2"}).max_stretch};
  std::vector<std::string> names;
  Scores scores = {.familiar = 1};
  for (uint32_t c = 0; c < 21; ++c) {
    names.push_back("label" + std::to_string(100 + c));
    rules.numbers.push_back(c);
    rules.shifts.push_back(0);
    scores.values.push_back(c == 7 ? 3 : -0.5 * c);
  }
  rules.labels = std::make_shared<std::vector<std::string>>(names);
  Result result;
  Judge(rules, scores, &result);
  EXPECT_EQ(result.label, "label107");
  EXPECT_NEAR(result.probability, Probability(3), 1e-12);
  for (size_t c = 9; c < 21; ++c) {
    EXPECT_NEAR(result.probabilities[c] / result.probabilities[c - 1],
                std::exp(-0.5), 1e-9);
  }
}

}  // namespace
}  // namespace tamis
