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

#include "tamis/classifier.h"
#include "tamis/settings.h"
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
  struct Counts {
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
  std::map<std::string, Counts> labels_;
  Counts all_;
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

// One made-up document, in the form that a model takes.
class MadeUp {
 public:
  MadeUp(const ModelOptions& options, uint32_t topic, Dice* dice)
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
        const MadeUp sample(options, i % labels, &dice);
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

TEST(EveryKind, ScoresManyDocumentsAsItScoresEach) {
  for (const ModelOptions& options : EverySort()) {
    SCOPED_TRACE(FormatOptions(options));
    Dice dice(1);
    const auto classifier = Must(Classifier::InMemory(options));
    std::vector<MadeUp> samples;
    for (uint32_t i = 0; i < 90; ++i) {
      const MadeUp& sample = samples.emplace_back(options, i % 3, &dice);
      if (i >= 40) continue;
      Must(classifier->Learn(sample.document(), LabelName(i % 3),
                             {.user = i % 4 == 0 ? "user" : ""}));
    }
    std::vector<Document> documents = {Document::Text("\xff")};
    for (const MadeUp& sample : samples) documents.push_back(sample.document());
    std::vector<Result> results(documents.size());
    std::vector<absl::Status> statuses(documents.size());
    classifier->ScoreAll(documents, "user", results, statuses);
    EXPECT_TRUE(absl::IsInvalidArgument(statuses[0]));
    for (size_t i = 1; i < documents.size(); ++i) {
      Result alone;
      Must(statuses[i]);
      Must(classifier->Score(documents[i], "user", &alone));
      EXPECT_EQ(results[i].scores, alone.scores);
      EXPECT_EQ(std::ranges::max_element(alone.scores) - alone.scores.begin(),
                std::ranges::find(*alone.labels, alone.label) -
                    alone.labels->begin());
    }
  }
}

TEST(EveryKind, IsNotReadyWithoutTwoLabels) {
  for (const ModelOptions& options : EverySort()) {
    SCOPED_TRACE(FormatOptions(options));
    Dice dice(1);
    const auto classifier = Must(Classifier::InMemory(options));
    const MadeUp sample(options, 0, &dice);
    const auto expect_not_ready = [&](std::string_view label) {
      const Result result = Must(classifier->Score(sample.document()));
      EXPECT_EQ(result.certainty, Certainty::kNotReady);
      EXPECT_EQ(result.label, label);
      EXPECT_TRUE(result.reason.starts_with("needs "));
      ExpectSound(result);
    };
    expect_not_ready("");
    for (int i = 0; i < 80; ++i) {
      Must(classifier->Learn(MadeUp(options, 0, &dice).document(), "only"));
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
