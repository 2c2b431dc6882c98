// The corrected kind: the replay, the fold and the step rule.

#include "model/corrected.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "model/fit.h"
#include "model/steps.h"
#include "model/vocabulary.h"
#include "unit/support.h"

namespace tamis {
namespace {

constexpr double kAlpha = 0.3;

const ModelOptions& TextOptions() {
  static const auto* const kOptions =
      new ModelOptions{.profile = Profile::kText, .alpha = kAlpha};
  return *kOptions;
}

// Made-up lessons, and the memory that they refer to.
class Lessons {
 public:
  explicit Lessons(uint32_t seed) : dice_(seed) {}

  Sample Make(uint32_t label, Trace::Stage stage) {
    const SparseVector vector = vectorizer_.FromText(
        dice_.Sentence(label), {},
        {.lengths = RecipeOf(TextOptions()).lengths, .ngrams = 2});
    Kept& kept =
        kept_.emplace_back(Kept{{vector.keys.begin(), vector.keys.end()},
                                {vector.repeats.begin(), vector.repeats.end()},
                                {.stage = stage}});
    return {.features = {{kept.keys, {}, kept.repeats, kept.keys.size()}},
            .trace = &kept.trace,
            .label = label};
  }

  std::vector<Sample> Set(size_t count, uint32_t labels) {
    std::vector<Sample> samples;
    for (uint32_t i = 0; i < count; ++i) {
      samples.push_back(
          Make(i < labels ? i : dice_.Below(labels), Trace::Stage::kFitted));
    }
    return samples;
  }

 private:
  struct Kept {
    std::vector<uint32_t> keys;
    std::vector<Repeat> repeats;
    Trace trace;
  };

  Dice dice_;
  Vectorizer vectorizer_;
  std::deque<Kept> kept_;
};

// The text recipe as docs/models.md gives it, in floating point, over maps. It
// takes its own steps. With up to three labels, all others are a lesson's
// rivals.
class Oracle {
 public:
  Oracle(std::span<const Sample> samples, size_t labels) : sizes_(labels) {
    for (const Sample& sample : samples) Count(sample);
    lessons_ = static_cast<double>(samples.size());
    smoothing_ = kAlpha * static_cast<double>(features_.size() + 1);
    fitted_sizes_ = sizes_;
    for (const double size : sizes_) min_size_ += 0.3 * size / (lessons_ + 1);
    for (size_t done = 0; done < 2 * samples.size(); ++done) {
      const Sample& sample = samples[done % samples.size()];
      const double cooling =
          std::min(1.0, (1 - static_cast<double>(done) / (2 * lessons_)) / 0.6);
      const Reading reading = Read(sample.features, sample.label);
      if (done < samples.size()) held_out_.push_back(reading.scores);
      Step(sample, reading, reading.reach, 12 * cooling, 2 * cooling,
           &Entry::fitted);
    }
    at_replay_ = features_;
  }

  void Learn(const Sample& sample) {
    Count(sample);
    const Reading reading = Read(sample.features, kNoLabel);
    Step(sample, reading, std::max(reading.live_reach, 2.0), 1e9, 1e9,
         &Entry::live);
  }

  std::vector<double> Score(const Features& features) const {
    return Read(features, kNoLabel).scores;
  }
  const std::vector<double>& held_out(size_t i) const { return held_out_[i]; }

 private:
  struct Entry {
    double count = 0, fitted = 0, live = 0;
  };

  struct Reading {
    std::vector<double> scores;
    double scale = 0, reach = 0, live_reach = 0;
  };

  void Count(const Sample& sample) {
    for (const uint32_t key : sample.features.vector.keys) {
      features_[key].resize(sizes_.size());
      ++features_[key][sample.label].count;
      ++sizes_[sample.label];
    }
  }

  // Labels without a count are taken as one, of their average size.
  double Spread(const std::vector<Entry>& row, uint32_t left_out) const {
    std::vector<double> likelihoods;
    double absent = 0;
    double absent_sum = 0;
    for (size_t c = 0; c < row.size(); ++c) {
      const double nb =
          std::log((row[c].count - (c == left_out ? 1 : 0) + kAlpha) /
                   (fitted_sizes_[c] + smoothing_));
      if (row[c].count > 0) {
        likelihoods.push_back(nb);
      } else {
        ++absent;
        absent_sum += nb;
      }
    }
    if (absent > 0) likelihoods.push_back(absent_sum / absent);
    return std::ranges::max(likelihoods) - std::ranges::min(likelihoods);
  }

  static double LessonsIn(const std::vector<Entry>& row, uint32_t left_out) {
    double lessons = left_out == kNoLabel ? 0 : -1;
    for (const Entry& entry : row) lessons += entry.count;
    return lessons;
  }

  double Rarity(double lessons) const {
    const double share =
        1 - std::log(lessons + kAlpha) / std::log(lessons_ + 2);
    return std::max(std::round(63 * share), 1.0) / 63;
  }

  double Gain(const std::vector<Entry>& row, uint32_t left_out) const {
    return (0.3 + std::min(Spread(row, left_out), 8.0)) *
           Rarity(LessonsIn(row, left_out));
  }

  Reading Read(const Features& features, uint32_t left_out) const {
    const SparseVector& vector = features.vector;
    std::vector<double> terms(vector.keys.size(), 1);
    for (const Repeat repeat : vector.repeats) {
      terms[repeat.place] = std::round(16 + 8 * std::log(repeat.count)) / 16;
    }
    Reading reading = {
        std::vector<double>(sizes_.size()),
        1 / std::sqrt(std::max(static_cast<double>(terms.size()), min_size_))};
    for (size_t i = 0; i < terms.size(); ++i) {
      const auto found = features_.find(vector.keys[i]);
      if (found == features_.end()) continue;
      const std::vector<Entry>& row = found->second;
      const double lessons = LessonsIn(row, left_out);
      if (lessons == 0) {
        reading.reach += 1;
        continue;
      }
      const double rarity = Rarity(lessons);
      const double q = Gain(row, left_out);
      const auto fitted = at_replay_.find(vector.keys[i]);
      const double p =
          fitted == at_replay_.end() ? q : Gain(fitted->second, left_out);
      reading.reach += terms[i] * q;
      reading.live_reach += terms[i] * q * q / lessons;
      for (size_t c = 0; c < row.size(); ++c) {
        const double nb =
            std::log((row[c].count - (c == left_out ? 1 : 0) + kAlpha) /
                     (sizes_[c] + smoothing_));
        reading.scores[c] += reading.scale * terms[i] *
                             (0.5 * rarity * nb + p * row[c].fitted +
                              q * q * row[c].live / lessons);
      }
    }
    return reading;
  }

  // The label rises by `rise`, and each rival falls by the rest of its loss.
  // That is found by bisection, not by the implementation's formula.
  void Step(const Sample& sample, const Reading& reading, double reach,
            double max_loss, double max_step, double Entry::*sum) {
    const auto fall = [&](size_t c, double rise) {
      const double lead = reading.scores[sample.label] - reading.scores[c];
      return c == sample.label
                 ? 0
                 : std::max(std::min(4 - lead, max_loss) - rise, 0.0);
    };
    double low = 0;
    double high = 100;
    while (high - low > 1e-9) {
      const double rise = (low + high) / 2;
      double falls = 0;
      for (size_t c = 0; c < sizes_.size(); ++c) falls += fall(c, rise);
      (falls > rise ? low : high) = rise;
    }
    const double per_point =
        std::min(1 / (reading.scale * reach), reading.scale * max_step / high);
    for (const uint32_t key : sample.features.vector.keys) {
      for (size_t c = 0; c < sizes_.size(); ++c) {
        features_[key][sample.label].*sum += fall(c, high) * per_point;
        features_[key][c].*sum -= fall(c, high) * per_point;
      }
    }
  }

  std::map<uint32_t, std::vector<Entry>> features_, at_replay_;
  std::vector<double> sizes_, fitted_sizes_;
  double lessons_ = 0, smoothing_ = 0, min_size_ = 0;
  std::vector<std::vector<double>> held_out_;
};

void ExpectSameLeads(std::span<const double> found,
                     std::span<const double> expected) {
  for (size_t c = 1; c < expected.size(); ++c) {
    ASSERT_NEAR(found[c] - found[0], expected[c] - expected[0], 0.03);
  }
}

std::unique_ptr<CorrectedLearner> NewLearner(uint32_t labels) {
  auto learner = std::make_unique<CorrectedLearner>(TextOptions());
  for (uint32_t c = 0; c < labels; ++c) learner->AddLabel(/*flagged=*/false);
  return learner;
}

std::vector<double> ScoresOf(const Learner& learner, const Sample& sample) {
  Scores scores;
  learner.Score(sample.features, &scores);
  return scores.values;
}

void CompareWithOracle(uint32_t labels) {
  Lessons lessons(labels);
  const std::vector<Sample> samples = lessons.Set(200, labels);
  Oracle oracle(samples, labels);
  const auto learner = NewLearner(labels);
  size_t held_out = 0;
  learner->Fit(samples, {.held_out = [&](const Sample&, Scores* scores) {
                 ExpectSameLeads(scores->values, oracle.held_out(held_out++));
               }});
  EXPECT_EQ(held_out, samples.size());
  int stepped = 0;
  for (uint32_t i = 0; i < 60; ++i) {
    Sample sample = lessons.Make(i % labels, Trace::Stage::kLive);
    ExpectSameLeads(ScoresOf(*learner, sample), oracle.Score(sample.features));
    if (i % 5 == 0) sample.label = (sample.label + 1) % labels;
    learner->Learn(sample);
    oracle.Learn(sample);
    ExpectSameLeads(ScoresOf(*learner, sample), oracle.Score(sample.features));
    stepped += sample.trace->steps[0].amount > 0 ? 1 : 0;
  }
  EXPECT_GT(stepped, 20);
}

TEST(Corrected, AgreesWithTheOracleOnEverySimdTarget) {
  ForEachSimdTarget([] {
    CompareWithOracle(2);
    CompareWithOracle(3);
  });
}

TEST(Fit, MakesTheSumOfItsLessons) {
  for (const uint32_t labels : {1, 2, 5, 60}) {
    Lessons lessons(labels);
    const std::vector<Sample> samples = lessons.Set(400, labels);
    const Fitted fitted =
        Fit(samples, labels, kNoLabel, TuningOf(TextOptions()), kAlpha, {});
    CountTable sum;
    for (const Sample& sample : samples) {
      sum.Add(sample.features.vector.keys,
              {.label = sample.label, .sign = 1, .trace = sample.trace});
    }
    std::vector<uint64_t> hashes;
    for (uint64_t c = 0; c < labels; ++c) hashes.push_back(c);
    EXPECT_EQ(fitted.counts.Digest(hashes), sum.Digest(hashes));
    EXPECT_EQ(Recount(samples, labels).Digest(hashes), sum.Digest(hashes));
    EXPECT_EQ(fitted.totals.vocabulary[kBody], sum.growth());
  }
}

TEST(Fit, DoesNotDependOnHowManyLessonsItHasRoomToList) {
  const auto digest = [](uint64_t max_memory) {
    Lessons lessons(1);
    const std::vector<Sample> samples = lessons.Set(4000, 2);
    const Fitted fitted = Fit(samples, 2, kNoLabel, TuningOf(TextOptions()),
                              kAlpha, {max_memory});
    EXPECT_EQ(fitted.lessons, samples.size());
    return fitted.counts.Digest(std::array<uint64_t, 2>{1, 2});
  };
  // None of them, some, and all.
  EXPECT_EQ(digest(UINT64_MAX), digest(600000));
  EXPECT_EQ(digest(UINT64_MAX), digest(1 << 30));
}

TEST(Fit, StopsAtItsMemoryLimit) {
  Lessons lessons(1);
  const std::vector<Sample> samples = lessons.Set(400, 2);
  FitOptions options;
  options.max_memory = MinMemoryBytes(500);
  const size_t count =
      Fit(samples, 2, kNoLabel, TuningOf(TextOptions()), kAlpha, options)
          .lessons;
  std::set<uint32_t> keys;
  for (const Sample& sample : std::span(samples).first(count + 1)) {
    EXPECT_LE(keys.size(), 500);
    keys.insert(sample.features.vector.keys.begin(),
                sample.features.vector.keys.end());
  }
  EXPECT_GT(keys.size(), 500);
}

// Rows of every layout are folded again, and a label comes after the replay.
TEST(Corrected, ChangesFoldAsAWholeTableDoes) {
  for (const uint32_t labels : {1, 2, 3, 40}) {
    Lessons lessons(labels);
    std::vector<Sample> samples = lessons.Set(300, labels);
    const auto changed = NewLearner(labels);
    changed->Fit(samples, {});
    changed->AddLabel(/*flagged=*/false);
    std::vector<Sample> live;
    for (uint32_t i = 0; i < 30; ++i) {
      changed->Apply(samples.back(), -1);
      samples.pop_back();
      changed->Learn(live.emplace_back(
          lessons.Make(i % 2 == 0 ? labels : 0, Trace::Stage::kLive)));
    }
    std::string fit;
    Encoder out(&fit);
    changed->SaveFit(&out);
    Decoder in(fit);
    const auto whole = NewLearner(labels + 1);
    ASSERT_TRUE(whole->Restore(samples, &in));
    for (const Sample& sample : live) whole->Apply(sample, 1);
    for (const Sample& sample : lessons.Set(50, labels + 1)) {
      EXPECT_EQ(ScoresOf(*changed, sample), ScoresOf(*whole, sample));
    }
  }
}

TEST(Weights, AddUpTheRowsThatTheyWereGiven) {
  for (const uint32_t labels : {2, 3, 4, 20, 1000}) {
    Dice dice(labels);
    Weights weights(CountTable(), labels, {});
    std::map<uint32_t, Weights::Row> rows;
    for (int round = 0; round < 1500; ++round) {
      const uint32_t key = 1 + dice.Below(700);
      Weights::Row& row = rows[key] = {1 + static_cast<int>(dice.Below(63)),
                                       dice.Below(2) == 0};
      const uint32_t size = dice.Below(8) == 0 ? 60000 : 2000;
      const uint32_t gap = 1 + dice.Below(labels);
      for (uint32_t c = dice.Below(labels); c < labels; c += gap) {
        row.weights.push_back(
            {static_cast<uint16_t>(c),
             static_cast<int16_t>(dice.Below(size) - size / 2)});
      }
      weights.Set({&key, 1}, [&](size_t, Weights::Row* made) { *made = row; });
    }
    std::vector<uint32_t> keys;
    std::vector<int32_t> terms;
    Weights::Sums expected = {std::vector<double>(labels)};
    for (uint32_t key = 1; key < 900; ++key) {
      keys.push_back(key);
      const int32_t term = terms.emplace_back(16 + dice.Below(45));
      const Weights::Row& row = rows[key];
      for (const auto [c, value] : row.weights) {
        expected.weights[c] += term * value;
      }
      expected.rarity += term * row.rarity;
      expected.flagged_rarity += row.flagged ? term * row.rarity : 0;
      expected.familiar += row.rarity > 0 ? 1 : 0;
    }
    std::vector<uint32_t> handles(keys.size());
    weights.Find(keys, handles.data());
    ForEachSimdTarget([&] {
      Weights::Sums sums;
      weights.Sum(handles, terms, labels, &sums);
      for (size_t c = 0; c < labels; ++c) {
        ASSERT_EQ(sums.weights[c] - sums.weights[0],
                  expected.weights[c] - expected.weights[0]);
      }
      EXPECT_EQ(sums.rarity, expected.rarity);
      EXPECT_EQ(sums.flagged_rarity, expected.flagged_rarity);
      EXPECT_EQ(sums.familiar, expected.familiar);
    });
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

TEST(Steps, ReachTheMarginOverTheTwoClosestRivals) {
  const std::vector<double> scores = {0, 3, -9, 2.5, 1};
  const std::vector<uint32_t> labels = {0, 1, 2, 3, 4};
  const auto after = [&](const StepBounds& bounds) {
    Trace trace;
    std::vector<double> moved = scores;
    for (const Step& step :
         TakeSteps({0, kBody, scores, labels, 0.1, 50}, bounds, &trace)) {
      moved[0] += 0.1 * 50 * step.amount / Step::kOne;
      moved[step.rival] -= 0.1 * 50 * step.amount / Step::kOne;
    }
    return moved;
  };
  const std::vector<double> free = after({.margin = 4});
  EXPECT_NEAR(free[0] - free[1], 4, 0.01);
  EXPECT_NEAR(free[0] - free[3], 4, 0.01);
  EXPECT_EQ(free[2], -9);
  EXPECT_EQ(free[4], 1);
  const std::vector<double> bounded = after({.margin = 4, .max_loss = 1});
  EXPECT_NEAR(bounded[0] - bounded[1], -2, 0.01);
  EXPECT_EQ(after({.margin = -3}), scores);
}

TEST(StaticIndex, FindsItsKeysAndNoOthers) {
  // Keys that a sender could choose: close together, or all in one group.
  for (const uint32_t stride : {0U, 1U, 256U, 0x0e8b2f51U}) {
    for (const uint32_t size : {0, 1, 7, 5000}) {
      Dice dice(size);
      std::set<uint32_t> distinct;
      for (uint32_t i = 1; distinct.size() < 2 * size + 1; ++i) {
        distinct.insert(stride == 0 ? 1 + dice.Below(UINT32_MAX) : i * stride);
      }
      const std::vector<uint32_t> keys(distinct.begin(), distinct.end());
      std::vector<StaticIndex::Slot> items;
      for (uint32_t i = 1; i < keys.size(); i += 2)
        items.push_back({keys[i], i});
      std::vector<uint32_t> found(keys.size());
      StaticIndex(items).Find(keys, found.data());
      for (uint32_t i = 0; i < keys.size(); ++i) {
        ASSERT_EQ(found[i], i % 2 * i);
      }
    }
  }
}

TEST(KeyIndex, CanBeReadWhileItGrows) {
  KeyIndex index;
  std::vector<uint32_t> keys(1000);
  std::iota(keys.begin(), keys.end(), 1);
  std::vector<uint32_t*> places(keys.size());
  index.Open(keys, places.data());
  for (size_t i = 0; i < keys.size(); ++i) *places[i] = keys[i];
  const size_t bytes = index.bytes();
  const auto has_all = [&] {
    std::vector<uint32_t> found(keys.size());
    index.Find(keys, found.data());
    return found == keys;
  };
  RwLock readers;
  std::jthread grower([&] { index.Reserve(500000, &readers); });
  for (bool grown = false; !grown;) {
    const std::shared_lock lock(readers);
    ASSERT_TRUE(has_all());
    grown = index.bytes() > bytes;
  }
}

TEST(KeyIndex, AgreesWithAMapAcrossSaves) {
  Dice dice(1);
  std::vector<uint32_t> keys(3000);
  for (uint32_t& key : keys) key = 1 + dice.Below(UINT32_MAX);
  std::map<uint32_t, uint32_t> expected;
  Mapping saved;
  KeyIndex index;
  for (int round = 1; round <= 60; ++round) {
    const auto some =
        std::span(keys).subspan(dice.Below(2800), dice.Below(200));
    std::vector<uint32_t*> places(some.size());
    index.Open(some, places.data());
    for (size_t i = 0; i < some.size(); ++i) {
      ASSERT_EQ(*places[i], expected[some[i]]);
      *places[i] = expected[some[i]] = 1 + dice.Below(1000);
    }
    if (round % 10 != 0) continue;
    std::string bytes;
    Encoder out(&bytes);
    index.Save(&out);
    index = {};
    saved = Mapping::Anonymous(bytes.size());  // For its alignment.
    bytes.copy(saved.data(), bytes.size());
    Decoder in(saved.bytes());
    index.Load(&in);
    std::vector<uint32_t> found(keys.size(), 7777);
    index.Find(keys, found.data());
    for (size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(found[i],
                expected.contains(keys[i]) ? expected[keys[i]] : 7777);
    }
    EXPECT_EQ(index.size(), expected.size());
  }
}

}  // namespace
}  // namespace tamis
