// Times each stage of scoring, and the library's Score and Learn.
//
// Usage: tamis_stages [--benchmark_OPTION]... [FILE]
//
// FILE has lines of LABEL<TAB>TEXT. Without it, the text is made up from a
// seed. A stage is timed only after its answers have been checked.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "mail/message_parser.h"
#include "model/key_index.h"
#include "model/recipe.h"
#include "tamis/classifier.h"
#include "text/tokenizer.h"
#include "text/vectorizer.h"

namespace tamis {
namespace {

struct Sample {
  std::string label, text;
};
using Samples = std::vector<Sample>;

void Require(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

// Words with Zipf's frequencies, of which one in ten belongs to the label.
Samples MadeUp() {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> log_rank(0, std::log(50000));
  Samples samples(5000);
  for (Sample& sample : samples) {
    sample.label = random() % 2 == 0 ? "neg" : "pos";
    for (auto words = 20 + random() % 400; words > 0; --words) {
      if (random() % 10 == 0) sample.text += sample.label;
      for (int rank = static_cast<int>(std::exp(log_rank(random))); rank > 0;
           rank /= 8) {
        sample.text += static_cast<char>('a' + rank % 8);
      }
      sample.text += random() % 12 == 0 ? ". " : " ";
    }
  }
  return samples;
}

Samples Read(const char* path) {
  std::ifstream file(path);
  Samples samples;
  for (Sample each;
       std::getline(file, each.label, '\t') && std::getline(file, each.text);) {
    samples.push_back(each);
  }
  Require(samples.size() >= 200, "the file needs 200 lines of LABEL<TAB>TEXT");
  return samples;
}

// One iteration is one document: `step` gets each sample's number in turn.
template <typename Step>
void Time(benchmark::State& state, std::span<const Sample> samples, Step step) {
  int64_t bytes = 0;
  size_t i = 0;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(step(i));
    bytes += std::ssize(samples[i].text);
    if (++i == samples.size()) i = 0;
  }
  state.SetBytesProcessed(bytes);
  state.SetItemsProcessed(state.iterations());
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isprint);
}

// The words of ASCII text, found the slow way.
std::vector<std::string> Words(std::string text) {
  for (char& c : text)
    c = absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : ' ';
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

// Some text whose answer is known, whatever script the samples are in.
std::string Probe(const Samples& samples) {
  std::string text = "One word, one WORD more. ";
  for (const Sample& sample : std::span(samples).first(50)) {
    if (IsAscii(sample.text)) text += sample.text + ' ';
  }
  return text;
}

void Tokenize(benchmark::State& state, const Samples& samples) {
  Tokenizer tokens;
  const std::string probe = Probe(samples);
  tokens.Split(probe, /*keep_punctuation=*/false);
  std::vector<std::string> words;
  for (size_t i = 0; i < tokens.size(); ++i) words.emplace_back(tokens[i]);
  Require(words == Words(probe), "the tokenizer's words are wrong");
  Time(state, samples, [&](size_t i) {
    tokens.Split(samples[i].text, /*keep_punctuation=*/true);
    return tokens.size();
  });
}

Vectorizer::Lengths Lengths() {
  static const Vectorizer::Lengths kLengths = RecipeOf({}).lengths;
  return kLengths;
}

void Vectorize(benchmark::State& state, const Samples& samples) {
  Vectorizer vectorizer;
  const Fields tags;
  const std::string probe = Probe(samples);
  const size_t size = vectorizer.FromText(probe, tags, {Lengths()}).keys.size();
  vectorizer.FromText(
      probe, tags,
      {.lengths = Lengths(), .names = Vectorizer::Names::kFeatures});
  const std::set names(vectorizer.names().begin(), vectorizer.names().end());
  Require(vectorizer.names().size() == size && names.contains("one word") &&
              names.contains(Words(probe).back()),
          "the vectorizer's features are wrong");
  Time(state, samples, [&](size_t i) {
    return vectorizer.FromText(samples[i].text, tags, {Lengths()}).keys.size();
  });
}

// Each text becomes a message with a plain part and an HTML one.
void ParseMail(benchmark::State& state, Samples samples) {
  MessageParser parser;
  Fields fields;
  for (Sample& sample : samples) {
    sample.text = fmt::format(
        "Received: from mail.example.org ([192.0.2.7]) by mx.example.test\n"
        "From: <sender@example.org>\nTo: <reader@example.test>\n"
        "Subject: =?utf-8?q?caf=C3=A9?=\nMIME-Version: 1.0\n"
        "Content-Type: multipart/mixed; boundary=part\n\n"
        "--part\nContent-Type: text/plain; charset=utf-8\n\n{0}\n"
        "--part\nContent-Type: text/html; charset=utf-8\n\n"
        "<p><a href=\"https://example.org/\">this &amp; that</a>{0}\n"
        "--part--\n",
        sample.text);
    parser.Parse(sample.text, &fields);
    Require(fields.subject.ends_with("café") &&
                fields.body.find("this & that") != std::string::npos,
            "the parser's fields are wrong");
  }
  Time(state, samples, [&](size_t i) {
    parser.Parse(samples[i].text, &fields);
    return fields.size();
  });
}

// The table counts every second document, so that some look-ups miss.
void LookUp(benchmark::State& state, const Samples& samples) {
  Vectorizer vectorizer;
  KeyIndex table;
  absl::flat_hash_map<uint32_t, uint32_t> counts;
  std::vector<std::vector<uint32_t>> keys;
  std::vector<uint32_t*> cells;
  for (const Sample& sample : samples) {
    const auto found = vectorizer.FromText(sample.text, {}, {Lengths()}).keys;
    keys.emplace_back(found.begin(), found.end());
    cells.resize(std::max(cells.size(), found.size()));
    if (keys.size() % 2 == 0) continue;
    table.Open(found, cells.data());
    for (size_t i = 0; i < found.size(); ++i) {
      ++*cells[i];
      ++counts[found[i]];
    }
  }
  std::vector<uint32_t> answers(cells.size());
  const auto find = [&](size_t i) {
    std::fill_n(answers.begin(), keys[i].size(), 0);
    table.Find(keys[i], answers.data());
    return answers.data();
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    find(i);
    for (size_t k = 0; k < keys[i].size(); ++k)
      Require(answers[k] == counts[keys[i][k]], "a count is wrong");
  }
  Time(state, samples, find);
}

// A model that has learned `samples`, and knows nine in ten of their labels.
std::unique_ptr<Classifier> Trained(std::span<const Sample> samples) {
  std::unique_ptr<Classifier> model = Classifier::InMemory().value();
  for (const Sample& sample : samples)
    model->Learn(Document::Text(sample.text), sample.label).value();
  const auto right = std::ranges::count_if(samples, [&](const Sample& sample) {
    return model->Score(Document::Text(sample.text)).value().label ==
           sample.label;
  });
  Require(10 * right >= 9 * std::ssize(samples), "too many labels are wrong");
  return model;
}

void Score(benchmark::State& state, const Samples& samples) {
  const size_t half = samples.size() / 2;
  static const auto model = Trained(std::span(samples).first(half));
  const auto unseen = std::span(samples).subspan(half);
  Result result;
  Time(state, unseen, [&](size_t i) {
    return model->Score(Document::Text(unseen[i].text), {}, &result).ok();
  });
}

// In memory, one at a time, with the replays that this causes.
void Learn(benchmark::State& state, const Samples& samples) {
  Trained(std::span(samples).first(200));
  const auto model = Classifier::InMemory().value();
  Time(state, samples, [&](size_t i) {
    return model->Learn(Document::Text(samples[i].text), samples[i].label)
        .value();
  });
}

Samples input;  // Set by main().

BENCHMARK_CAPTURE(Tokenize, text, input);
BENCHMARK_CAPTURE(Vectorize, text, input);
BENCHMARK_CAPTURE(ParseMail, text, input);
BENCHMARK_CAPTURE(LookUp, text, input);
BENCHMARK_CAPTURE(Score, text, input);
BENCHMARK_CAPTURE(Learn, text, input)
    ->Iterations(5000)
    ->MeasureProcessCPUTime();

}  // namespace
}  // namespace tamis

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  try {
    tamis::Require(argc <= 2, "give one file at most");
    tamis::input = argc == 2 ? tamis::Read(argv[1]) : tamis::MadeUp();
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::cerr << "tamis_stages: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
