#include "model/model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <new>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "model/count_table.h"
#include "model/fixed_log.h"
#include "tamis/classifier.h"
#include "tamis/settings.h"
#include "text/vectorizer.h"
#include "unit/support.h"

namespace {
thread_local size_t allocations = 0;
}  // namespace

#ifndef TAMIS_SANITIZE  // A sanitizer has operators of its own.
void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
#endif

namespace tamis {
namespace {

constexpr std::array kTextKinds = {Kind::kCorrected, Kind::kMultinomial,
                                   Kind::kBernoulli, Kind::kComplement};

std::string LabelName(uint32_t number) {
  return "label" + std::to_string(number);
}

std::vector<std::string> Pieces(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream in(text);
  for (std::string piece; std::getline(in, piece, separator);)
    pieces.push_back(piece);
  return pieces;
}

// The oracle for the textbook kinds, on words, straight from the formulas.
class MapBayes {
 public:
  MapBayes(Kind kind, double alpha) : kind_(kind), alpha_(alpha) {}

  void Learn(const std::string& text, const std::string& label) {
    ++labels_[label].documents;
    for (const auto& [word, count] : Bag(text)) {
      labels_[label].counts[word] += count;
      labels_[label].total += count;
      all_.counts[word] += count;
      all_.total += count;
    }
  }

  std::vector<double> Posteriors(const std::string& text) {
    std::map<std::string, double> bag = Bag(text);
    const double smoothing = alpha_ * static_cast<double>(all_.counts.size());
    std::vector<double> shares;
    double sum = 0;
    for (auto& [name, label] : labels_) {
      double log = kind_ == Kind::kComplement ? 0 : std::log(label.documents);
      for (const auto& [word, everywhere] : all_.counts) {
        const double n = label.counts[word];
        if (kind_ == Kind::kMultinomial) {
          log += bag[word] * std::log((n + alpha_) / (label.total + smoothing));
        } else if (kind_ == Kind::kComplement) {
          log -= bag[word] * std::log((everywhere - n + alpha_) /
                                      (all_.total - label.total + smoothing));
        } else {
          const double p = (n + alpha_) / (label.documents + 2 * alpha_);
          log += std::log(bag[word] > 0 ? p : 1 - p);
        }
      }
      sum += shares.emplace_back(std::exp(log));
    }
    for (double& share : shares) share /= sum;
    return shares;
  }

 private:
  struct Tally {
    double documents = 0, total = 0;
    std::map<std::string, double> counts;
  };

  std::map<std::string, double> Bag(const std::string& text) const {
    std::map<std::string, double> bag;
    for (const std::string& word : Pieces(text, ' ')) {
      bag[word] = kind_ == Kind::kBernoulli ? 1 : bag[word] + 1;
    }
    return bag;
  }

  Kind kind_;
  double alpha_;
  std::map<std::string, Tally> labels_;
  Tally all_;
};

void CompareWithMapBayes(Kind kind, uint32_t labels) {
  Dice dice(labels);
  MapBayes oracle(kind, 0.5);
  const auto classifier =
      Must(Classifier::InMemory({.kind = kind, .alpha = 0.5, .ngrams = 1}));
  for (int i = 0; i < 60; ++i) {
    const uint32_t topic = dice.Below(labels);
    const std::string text = dice.Sentence(topic);
    if (i % 4 == 1) {
      const std::vector<double> expected = oracle.Posteriors(text);
      const Result result = Must(classifier->Score(Document::Text(text)));
      ASSERT_EQ(result.posteriors.size(), expected.size());
      for (size_t c = 0; c < expected.size(); ++c) {
        ASSERT_NEAR(result.posteriors[c], expected[c], 1e-9) << Name(kind);
      }
    }
    oracle.Learn(text, LabelName(topic));
    Must(classifier->Learn(Document::Text(text), LabelName(topic)));
  }
}

TEST(Textbook, AgreesWithTheOracleOnEverySimdTarget) {
  ForEachSimdTarget([] {
    for (const Kind kind : std::span(kTextKinds).subspan(1)) {
      CompareWithMapBayes(kind, 2);
      CompareWithMapBayes(kind, 5);
    }
  });
}

TEST(Textbook, AgreesWithScikitLearn) {
  std::ifstream file(TAMIS_TEST_DATA "/posteriors.tsv");
  std::vector<std::vector<std::string>> lessons;
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> cells = Pieces(line, '\t');
    if (cells[0] == "lesson") {
      lessons.push_back(cells);
      continue;
    }
    const auto classifier = Must(Classifier::InMemory(Must(WithSettings(
        {.ngrams = 1}, {{"kind", {cells[0]}}, {"alpha", {cells[1]}}}))));
    for (const auto& lesson : lessons) {
      Must(classifier->Learn(Document::Text(lesson[2]), lesson[1]));
    }
    const Result result = Must(classifier->Score(Document::Text(cells[2])));
    for (size_t c = 0; c < 3; ++c) {
      EXPECT_NEAR(result.posteriors.at(c), std::stod(cells[3 + c]), 1e-6)
          << line;
    }
    ++cases;
  }
  EXPECT_EQ(cases, 30);
}

// The oracle for the corrected kind's scores on text, in floating point. It
// takes each lesson's steps from its trace.
class MapCorrected {
 public:
  static constexpr double kAlpha = 0.3;

  explicit MapCorrected(size_t labels) : totals_(labels) {}

  void Learn(std::span<const uint32_t> keys, uint32_t label,
             const Trace& trace) {
    ++documents_;
    totals_[label] += static_cast<double>(keys.size());
    for (const uint32_t key : keys) {
      std::vector<Entry>& cell = cells_[key];
      cell.resize(totals_.size());
      ++cell[label].count;
      for (const Trace::Correction& correction : trace.corrections) {
        const double step = static_cast<double>(correction.step) / kFixedOne;
        cell[label].weight += step;
        cell[correction.rival].weight -= step;
      }
    }
  }

  double Score(std::span<const uint32_t> keys, size_t label) const {
    double sum = 0;
    for (const uint32_t key : keys) {
      if (!cells_.contains(key)) continue;
      const std::vector<Entry>& cell = cells_.at(key);
      std::vector<double> nb;
      double documents = 0;
      for (size_t c = 0; c < cell.size(); ++c) {
        nb.push_back(std::log(
            (cell[c].count + kAlpha) /
            (totals_[c] + kAlpha * static_cast<double>(cells_.size() + 1))));
        documents += cell[c].count;
      }
      const double g = kBayesShare * (1 - std::log(documents + kAlpha) /
                                              std::log(documents_ + 2));
      const double q =
          kMinSpread +
          std::min(std::ranges::max(nb) - std::ranges::min(nb), kMaxSpread);
      sum += g * nb[label] + q * cell[label].weight;
    }
    double average = 0;
    for (const double total : totals_) average += total / (documents_ + 1);
    return sum / std::sqrt(std::max(static_cast<double>(keys.size()),
                                    kMinSizeShare * average));
  }

 private:
  // As in model/corrected.cc.
  static constexpr double kBayesShare = 1;
  static constexpr double kMinSpread = 0.3;
  static constexpr double kMaxSpread = 4;
  static constexpr double kMinSizeShare = 0.3;

  struct Entry {
    double count = 0, weight = 0;
  };

  std::map<uint32_t, std::vector<Entry>> cells_;
  std::vector<double> totals_;
  double documents_ = 0;
};

void CompareWithMapCorrected(uint32_t labels) {
  Dice dice(labels);
  Vectorizer vectorizer;
  MapCorrected oracle(labels);
  Model model({.profile = Profile::kText, .alpha = MapCorrected::kAlpha});
  int corrected = 0;
  for (uint32_t i = 0; i < 300; ++i) {
    const uint32_t label = i < labels ? i : dice.Below(labels);
    const Features features = {
        vectorizer.FromText(dice.Sentence(label), {}, {.ngrams = 2})};
    const std::span<const uint32_t> keys = features.vector.keys;
    Scores scores;
    model.Prepare();
    model.Score(features, &scores);
    for (size_t c = 1; i >= labels && c < labels; ++c) {
      ASSERT_NEAR(scores.values[c] - scores.values[0],
                  oracle.Score(keys, c) - oracle.Score(keys, 0), 0.02);
    }
    Trace trace;
    model.Learn({LabelName(label), features, &trace});
    oracle.Learn(keys, label, trace);
    corrected += trace.corrections[0].step > 0 ? 1 : 0;
  }
  EXPECT_GT(corrected, 30);
}

TEST(Corrected, AgreesWithTheOracleOnEverySimdTarget) {
  ForEachSimdTarget([] {
    CompareWithMapCorrected(2);
    CompareWithMapCorrected(7);
  });
}

TEST(Corrected, LearnsTheSameBitsOnEverySimdTarget) {
  for (const uint32_t labels : {2, 7}) {
    std::set<std::string> digests;
    ForEachSimdTarget([&] {
      Dice dice(labels);
      const auto classifier = Must(Classifier::InMemory());
      for (uint32_t i = 0; i < 100; ++i) {
        Must(classifier->Learn(Document::Text(dice.Sentence(i % labels)),
                               LabelName(i % labels)));
      }
      digests.insert(Must(classifier->Describe(/*full=*/true)).digest);
    });
    EXPECT_EQ(digests.size(), 1);
  }
}

// A count and a weight, by key and label.
using Contents =
    std::map<std::pair<uint32_t, uint32_t>, std::pair<int64_t, int64_t>>;

void ExpectContents(const CountTable& table, std::span<const uint32_t> keys,
                    Contents expected) {
  std::erase_if(expected, [](const auto& item) {
    return item.second.first == 0 && item.second.second == 0;
  });
  Contents visited;
  table.ForEach([&](uint32_t key, const CountTable::Entry& entry) {
    EXPECT_TRUE(
        visited.insert({{key, entry.label}, {entry.count, entry.weight}})
            .second);
  });
  EXPECT_TRUE(visited == expected);

  Contents found;
  std::vector<const CountTable::Cell*> cells(keys.size());
  table.Find(keys, cells.data());
  for (size_t i = 0; i < keys.size(); ++i) {
    CountTable::Spare spare;
    for (const CountTable::Entry& entry : table.Entries(*cells[i], &spare)) {
      if (entry.count == 0 && entry.weight == 0) continue;
      found[{keys[i], entry.label}] = {entry.count, entry.weight};
    }
  }
  EXPECT_TRUE(found == expected);
}

TEST(CountTable, AgreesWithAMapAcrossSaves) {
  for (const uint32_t labels : {2, 3, 20}) {
    Dice dice(labels);
    std::vector<uint32_t> keys(2000);
    for (uint32_t& key : keys) key = 1 + dice.Below(UINT32_MAX);
    Contents expected;
    Mapping saved;
    CountTable table;
    for (int round = 1; round <= 400; ++round) {
      const auto some =
          std::span(keys).subspan(dice.Below(1950), dice.Below(50));
      std::vector<CountTable::Cell*> cells(some.size());
      table.Open(some, cells.data());
      for (size_t i = 0; i < some.size(); ++i) {
        const uint32_t label = dice.Below(labels);
        auto& [count, weight] = expected[{some[i], label}];
        const bool clear = dice.Below(3) == 0;
        const int64_t amount = clear ? -count : 1 + int64_t{dice.Below(5)};
        ASSERT_EQ(table.AddCount(cells[i], label, amount), count += amount);
        const uint32_t rival = (label + 1) % labels;
        const int64_t step = clear ? -weight : int64_t{dice.Below(9)} - 4;
        table.MoveWeight(cells[i], label, rival, static_cast<int32_t>(step));
        weight += step;
        expected[{some[i], rival}].second -= step;
      }
      if (round % 80 != 0) continue;
      ExpectContents(table, keys, expected);
      std::string bytes;
      Encoder out(&bytes);
      table.Save(&out);
      saved = Mapping::Anonymous(bytes.size());  // For its alignment.
      bytes.copy(saved.data(), bytes.size());
      Decoder in(saved.bytes());
      table = {};
      table.Load(&in);
      ExpectContents(table, keys, expected);
    }
  }
}

// One made-up document, in the form that a model takes.
class Sample {
 public:
  Sample(const ModelOptions& options, uint32_t topic, Dice* dice)
      : options_(options), text_(dice->Sentence(topic)) {
    if (options.profile == Profile::kMail) {
      text_ = "Subject: " + dice->Sentence(topic) + "\n\n" + text_;
    }
    cells_ = {{"size", std::to_string(10 * topic + dice->Below(25))},
              {"shade", LabelName(topic + dice->Below(2))}};
  }

  Document document() const {
    if (options_.kind == Kind::kTable) return Document::Row(cells_);
    return options_.profile == Profile::kMail ? Document::Mail(text_)
                                              : Document::Text(text_);
  }

 private:
  const ModelOptions& options_;
  std::string text_;
  std::vector<Cell> cells_;
};

std::vector<ModelOptions> EverySort() {
  std::vector<ModelOptions> sorts = {
      {.kind = Kind::kTable}, {.per_user = true}, {.priors = "label0=0.9"}};
  for (const Kind kind : kTextKinds) {
    sorts.push_back({.kind = kind, .profile = Profile::kText});
    sorts.push_back({.kind = kind, .profile = Profile::kMail});
  }
  return sorts;
}

void ExpectSound(const Result& result) {
  EXPECT_TRUE(std::isfinite(result.score) && std::isfinite(result.log_odds));
  for (const auto* shares : {&result.probabilities, &result.posteriors}) {
    double sum = 0;
    for (const double share : *shares) sum += std::abs(share);
    EXPECT_NEAR(sum, shares->empty() ? 0 : 1, 1e-9);
  }
  EXPECT_EQ(result.probability, result.ProbabilityOf(result.label));
}

TEST(EveryKind, ExplainsItsWholeScore) {
  for (const ModelOptions& options : EverySort()) {
    for (const uint32_t labels : {2, 4}) {
      SCOPED_TRACE(FormatOptions(options));
      Dice dice(labels);
      const auto classifier = Must(Classifier::InMemory(options));
      for (uint32_t i = 0; i < 60; ++i) {
        const Sample sample(options, i % labels, &dice);
        if (i >= 40) {
          const Explanation why =
              Must(classifier->Explain(sample.document(), "user"));
          Result result;
          Must(classifier->Score(sample.document(), "user", &result));
          double sum = why.prior;
          for (const auto& part : why.contributions) sum += part.weight;
          EXPECT_FALSE(why.contributions.empty());
          EXPECT_NEAR(sum, result.score, 1e-6);
          EXPECT_EQ(why.result.label, result.label);
          ExpectSound(result);
        }
        Must(classifier->Learn(sample.document(), LabelName(i % labels),
                               {.user = i % 3 == 0 ? "user" : ""}));
      }
    }
  }
}

TEST(EveryKind, IsNotReadyWithoutTwoLabels) {
  for (const ModelOptions& options : EverySort()) {
    SCOPED_TRACE(FormatOptions(options));
    Dice dice(1);
    const auto classifier = Must(Classifier::InMemory(options));
    const Sample sample(options, 0, &dice);
    const auto expect_not_ready = [&](std::string_view label) {
      const Result result = Must(classifier->Score(sample.document()));
      EXPECT_EQ(result.certainty, Certainty::kNotReady);
      EXPECT_EQ(result.label, label);
      EXPECT_TRUE(result.reason.starts_with("needs "));
      ExpectSound(result);
    };
    expect_not_ready("");
    for (int i = 0; i < 80; ++i) {
      Must(classifier->Learn(Sample(options, 0, &dice).document(), "only"));
    }
    expect_not_ready("only");
    Must(classifier->Undo({.since = 0}, /*dry_run=*/false));
    expect_not_ready("");
  }
}

TEST(EveryKind, GivesNumbersForOddTexts) {
  std::string endless;
  while (endless.size() < 300000) endless += "same ";
  const std::vector<std::string> texts = {
      "", " ", "\u200b", std::string(1, '\0'), "same", "other", endless};
  for (const Kind kind : kTextKinds) {
    for (const double alpha : {kind == Kind::kCorrected ? 1e-6 : 0, 1000.0}) {
      const auto classifier =
          Must(Classifier::InMemory({.kind = kind, .alpha = alpha, .bits = 8}));
      for (uint32_t i = 0; i < 2 * texts.size(); ++i) {
        Must(classifier->Learn(Document::Text(texts[i % texts.size()]),
                               LabelName(i % 3)));
        for (const std::string& text : texts) {
          ExpectSound(Must(classifier->Score(Document::Text(text))));
        }
      }
    }
  }
}

TEST(EveryKind, ScoresTextWithoutAllocating) {
#ifdef TAMIS_SANITIZE
  GTEST_SKIP() << "allocations are not counted under a sanitizer";
#endif
  for (const Kind kind : kTextKinds) {
    for (const uint32_t labels : {2, 4}) {
      Dice dice(labels);
      const auto classifier = Must(Classifier::InMemory({.kind = kind}));
      std::vector<std::string> texts = {"", "Ｕnknown café 猫"};
      for (uint32_t i = 0; i < 40; ++i) {
        Must(classifier->Learn(Document::Text(dice.Sentence(i % labels)),
                               LabelName(i % labels)));
        texts.push_back(dice.Sentence(i % labels));
      }
      Result result;
      const auto score_all = [&] {
        const size_t before = allocations;
        for (const std::string& text : texts) {
          Must(classifier->Score(Document::Text(text), "", &result));
        }
        return allocations - before;
      };
      EXPECT_GT(score_all(), 0);  // The buffers grow once.
      EXPECT_EQ(score_all(), 0) << Name(kind);
    }
  }
}

}  // namespace
}  // namespace tamis
