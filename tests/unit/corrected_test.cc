// The corrected kind: the replay, the fold and the step rule.

#include "model/corrected.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "model/fit.h"
#include "model/steps.h"
#include "unit/corrected_oracle.h"
#include "unit/support.h"

namespace tamis {
namespace {

constexpr double kAlpha = 0.3;

ModelOptions TextOptions() { return {.profile = Profile::kText}; }

// Made-up lessons, and the memory and labels that they refer to.
class Lessons {
 public:
  explicit Lessons(uint32_t labels, Profile profile = Profile::kText)
      : options_{.profile = profile}, dice_(labels) {
    for (uint32_t c = 0; c < labels; ++c) book_.Numbers(Name(c));
  }

  LabelBook* book() { return &book_; }
  std::unique_ptr<CorrectedLearner> NewLearner() const {
    return std::make_unique<CorrectedLearner>(options_, &book_);
  }

  // Its words lean to `topic`.
  Sample Make(uint32_t topic, std::string_view labels, Trace::Stage stage) {
    const Vectorizer::Options how = {.lengths = RecipeOf(options_).lengths,
                                     .ngrams = 2};
    Fields fields;
    fields.body = dice_.Sentence(topic);
    fields.Add(
        {Fields::Type::kWords, kHeaders, "subject", dice_.Sentence(topic)});
    const SparseVector vector =
        options_.profile == Profile::kMail
            ? vectorizer_.FromMail(fields, how)
            : vectorizer_.FromText(fields.body, {}, how);
    Kept& kept =
        kept_.emplace_back(Kept{{vector.keys.begin(), vector.keys.end()},
                                {vector.repeats.begin(), vector.repeats.end()},
                                Trace::At(stage)});
    return {.features = {{kept.keys, {}, kept.repeats, vector.body_size}},
            .trace = &kept.trace,
            .labels = book_.Numbers(labels)};
  }

  // They are counted in the book. One in `several` has a second label.
  std::vector<Sample> Set(size_t count, uint32_t several = 0) {
    const auto labels = static_cast<uint32_t>(book_.size());
    std::vector<Sample> samples;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t topic = i < labels ? i : dice_.Below(labels);
      std::string names = Name(topic);
      if (several != 0 && i % several == 0 && topic + 1 < labels) {
        names += kLabelSeparator + Name(topic + 1);
      }
      book_.Count(
          samples.emplace_back(Make(topic, names, Trace::Stage::kFitted)), 1);
    }
    return samples;
  }

  static std::string Name(uint32_t label) {
    return "label" + std::to_string(label);
  }

 private:
  struct Kept {
    std::vector<uint32_t> keys;
    std::vector<Repeat> repeats;
    Trace trace;
  };

  const ModelOptions options_;
  Dice dice_;
  LabelBook book_;
  Vectorizer vectorizer_;
  std::deque<Kept> kept_;
};

void ExpectSameLeads(std::span<const double> found,
                     std::span<const double> expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (size_t c = 1; c < expected.size(); ++c) {
    ASSERT_NEAR(found[c] - found[0], expected[c] - expected[0], 0.03);
  }
}

std::vector<double> ScoresOf(Learner* learner, const Sample& sample) {
  Scores scores;
  learner->Prepare();
  learner->Score(sample.features, &scores);
  return scores.values;
}

void CompareWithOracle(uint32_t labels, Profile profile) {
  SCOPED_TRACE(labels);
  Lessons lessons(labels, profile);
  // With fewer, the held-out scores would come from cross-validation.
  const std::vector<Sample> samples = lessons.Set(std::max(200U, 20 * labels));
  const auto learner = lessons.NewLearner();
  std::vector<std::vector<double>> held_out;
  std::vector<Trace> first_pass;
  learner->Fit(samples, {.held_out = [&](size_t i, Scores* scores) {
                 held_out.push_back(scores->values);
                 first_pass.push_back(*samples[i].trace);
               }});
  ASSERT_EQ(held_out.size(), samples.size());
  CorrectedOracle oracle(profile, samples, first_pass, labels);
  for (size_t i = 0; i < samples.size(); ++i) {
    ASSERT_NO_FATAL_FAILURE(ExpectSameLeads(held_out[i], oracle.held_out(i)));
  }
  int stepped = 0;
  for (uint32_t i = 0; i < 60; ++i) {
    const uint32_t label = (i + (i % 5 == 0 ? 1 : 0)) % labels;
    const Sample sample =
        lessons.Make(i % labels, Lessons::Name(label), Trace::Stage::kLive);
    ExpectSameLeads(ScoresOf(learner.get(), sample),
                    oracle.Score(sample.features));
    lessons.book()->Count(sample, 1);
    learner->Learn(sample);
    oracle.Learn(sample);
    ExpectSameLeads(ScoresOf(learner.get(), sample),
                    oracle.Score(sample.features));
    stepped += sample.trace->steps[0].amount > 0 ? 1 : 0;
  }
  EXPECT_GT(stepped, 20);
}

TEST(Corrected, AgreesWithTheOracleOnEverySimdTarget) {
  ForEachSimdTarget([] {
    for (const uint32_t labels : {2, 3, 7})
      CompareWithOracle(labels, Profile::kText);
    CompareWithOracle(2, Profile::kMail);
  });
}

TEST(Corrected, AgreesWithTheOracleOnManyLabels) {
  for (const uint32_t labels : {4, 5, 18})
    CompareWithOracle(labels, Profile::kText);
}

TEST(Fit, MakesTheSumOfItsLessons) {
  for (const uint32_t labels : {1, 2, 5, 60}) {
    for (const uint32_t several : {0, 3}) {
      Lessons lessons(labels);
      const std::vector<Sample> samples = lessons.Set(400, several);
      const Fitted fitted =
          Fit(samples, labels, kNoLabel, TuningOf(TextOptions()), kAlpha, {});
      CountTable sum;
      for (const Sample& sample : samples) {
        sum.Add(sample.features.vector.keys,
                {.labels = sample.labels, .sign = 1, .trace = sample.trace});
      }
      std::vector<uint64_t> hashes;
      for (uint64_t c = 0; c < labels; ++c) hashes.push_back(c);
      EXPECT_EQ(fitted.counts.Digest(hashes), sum.Digest(hashes));
      EXPECT_EQ(Recount(samples, labels).Digest(hashes), sum.Digest(hashes));
      EXPECT_EQ(fitted.totals.vocabulary[kBody], sum.growth());
    }
  }
}

TEST(Fit, DoesNotDependOnHowManyLessonsItHasRoomToList) {
  const auto digest = [](uint64_t spare_bytes) {
    Lessons lessons(2);
    return Fit(lessons.Set(4000), 2, kNoLabel, TuningOf(TextOptions()), kAlpha,
               {spare_bytes})
        .counts.Digest(std::array<uint64_t, 2>{1, 2});
  };
  // None of them, some, and all.
  EXPECT_EQ(digest(0), digest(150000));
  EXPECT_EQ(digest(0), digest(1 << 30));
}

// Rows of every layout are folded again, and a label comes after the replay.
TEST(Corrected, ChangesFoldAsAWholeTableDoes) {
  for (const uint32_t labels : {1, 2, 3, 40}) {
    Lessons lessons(labels);
    std::vector<Sample> samples = lessons.Set(300, /*several=*/7);
    const auto changed = lessons.NewLearner();
    changed->Fit(samples, {});
    std::vector<Sample> live;
    for (uint32_t i = 0; i < 30; ++i) {
      lessons.book()->Count(samples.back(), -1);
      changed->Apply(samples.back(), -1);
      samples.pop_back();
      const uint32_t label = i % 2 == 0 ? labels : 0;
      live.push_back(
          lessons.Make(label, Lessons::Name(label), Trace::Stage::kLive));
      lessons.book()->Count(live.back(), 1);
      changed->Learn(live.back());
    }
    std::string fit;
    Encoder out(&fit);
    changed->Save(Part::kFit, &out);
    Decoder in(fit);
    const auto whole = lessons.NewLearner();
    whole->Load(Part::kFit, &in);
    ASSERT_TRUE(whole->Restore(samples));
    for (const Sample& sample : live) whole->Apply(sample, 1);
    for (const Sample& sample : lessons.Set(50)) {
      EXPECT_EQ(ScoresOf(changed.get(), sample), ScoresOf(whole.get(), sample));
    }
  }
}

TEST(Fold, DropsOnlyWeakFeaturesOfALargeModel) {
  const auto kept = [](uint64_t vocabulary, CountTable::Entry first,
                       CountTable::Entry second, CountTable::Row live = {}) {
    const Formula formula(TuningOf(TextOptions()), kAlpha,
                          {10000, {vocabulary}, {{1000000}, {1000000}}});
    second.label = 1;
    Weights::Row folded;
    formula.Fold(std::array{first, second}, live, kNoLabel, &folded);
    return folded.rarity > 0;
  };
  EXPECT_FALSE(kept(500000, {.count = 9}, {.count = 9}));
  EXPECT_FALSE(kept(500000, {.count = 1}, {}));
  EXPECT_TRUE(kept(500000, {.count = 9}, {}));
  const std::array<CountTable::Entry, 2> stepped = {
      {{.count = 1, .steps = 1}, {.label = 1, .steps = -1}}};
  EXPECT_TRUE(kept(500000, {}, {}, stepped));
  EXPECT_TRUE(kept(5000, {.count = 1}, {}));
  EXPECT_FALSE(kept(5000, {}, {}));
}

// The scores after the steps, worked out from their amounts.
std::vector<double> AfterSteps(const std::vector<uint32_t>& right,
                               const StepBounds& bounds) {
  std::vector<double> scores = {0, 3, -9, 2.5, 1};
  const std::vector<uint32_t> labels = {0, 1, 2, 3, 4};
  std::vector<double> moved = scores;
  Trace trace;
  for (const Step& step :
       TakeSteps({right, kBody, scores, labels, 0.1, 50}, bounds, &trace)) {
    moved[right[step.gainer]] += 0.1 * 50 * step.amount / Step::kOne;
    moved[step.rival] -= 0.1 * 50 * step.amount / Step::kOne;
  }
  return moved;
}

TEST(Steps, ReachTheMarginOverTheTwoClosestRivals) {
  const std::vector<double> free = AfterSteps({0}, {.margin = 4});
  EXPECT_NEAR(free[0] - free[1], 4, 0.01);
  EXPECT_NEAR(free[0] - free[3], 4, 0.01);
  EXPECT_EQ(free[2], -9);
  EXPECT_EQ(free[4], 1);
  const std::vector<double> bounded =
      AfterSteps({0}, {.margin = 4, .max_loss = 1});
  EXPECT_NEAR(bounded[0] - bounded[1], -2, 0.01);
  EXPECT_EQ(AfterSteps({0}, {.margin = -3}),
            (std::vector<double>{0, 3, -9, 2.5, 1}));
}

TEST(Steps, NeverSetALessonsLabelsAgainstEachOther) {
  const std::vector<double> after = AfterSteps({0, 1}, {.margin = 4});
  EXPECT_GE(after[1], 3);
  for (const size_t own : {0, 1}) {
    for (const size_t rival : {3, 4})
      EXPECT_GT(after[own] - after[rival], 3.99);
  }
}

}  // namespace
}  // namespace tamis
