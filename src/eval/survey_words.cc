#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "classifier/featurizer.h"
#include "eval/survey.h"
#include "util/strings.h"

namespace tamis {
namespace {

// More would take long and change little.
constexpr size_t kMaxSurveyedDocuments = 20000;

// The commonest words differ a little between any two sets of texts, and so
// many occurrences make even that significant.
constexpr double kLeastWordRatio = 3;

// Whether a reader sees the feature as a word or a cell, unlike markup and most
// headers.
bool IsWord(std::string_view name) {
  if (name.starts_with('[') && name.find("]=") != std::string_view::npos) {
    return true;
  }
  if (name.find_first_of(":=", 1) != std::string_view::npos &&
      !name.starts_with("subject:"))
    return false;
  return std::ranges::any_of(name, [](char c) {
    return (c & 0x80) != 0 ||
           absl::ascii_isalnum(static_cast<unsigned char>(c));
  });
}

}  // namespace

FeatureRanking::FeatureRanking(std::span<const uint64_t> sizes, uint64_t cases,
                               size_t top, double least_ratio)
    : top_(top),
      cases_(static_cast<double>(cases)),
      least_ratio_(least_ratio),
      sizes_(sizes.begin(), sizes.end()),
      best_(sizes.size()) {}

void FeatureRanking::Offer(std::string_view name,
                           std::span<const uint64_t> counts,
                           uint64_t occurrences) {
  const auto with_feature = static_cast<double>(occurrences);
  for (size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] == 0) continue;
    const auto both = static_cast<double>(counts[c]);
    const double others = cases_ - sizes_[c];
    if (both * others <= least_ratio_ * (with_feature - both) * sizes_[c])
      continue;
    // One of the four cells of label against feature.
    const auto term = [this](double seen, double row, double column) {
      return seen > 0 ? seen * std::log(seen * cases_ / (row * column)) : 0;
    };
    const double without = cases_ - with_feature;
    const double strength = std::sqrt(std::max(
        0.0, 2 * (term(both, sizes_[c], with_feature) +
                  term(sizes_[c] - both, sizes_[c], without) +
                  term(with_feature - both, others, with_feature) +
                  term(others - with_feature + both, others, without))));
    std::vector<Survey::Feature>& best = best_[c];
    const auto place =
        std::ranges::find_if(best, [&](const Survey::Feature& other) {
          return strength > other.strength ||
                 (strength == other.strength && name < other.name);
        });
    if (static_cast<size_t>(place - best.begin()) >= top_) continue;
    best.insert(place, {std::string(name), strength});
    if (best.size() > top_) best.pop_back();
  }
}

Survey SurveyWords(const Corpus& corpus, const ModelOptions& options,
                   size_t top) {
  ModelOptions words = options;
  words.ngrams = 1;
  const auto featurizer = Featurizer::Make(words);
  if (!featurizer.ok()) return {};
  std::vector<size_t> places(corpus.items.size());
  std::iota(places.begin(), places.end(), 0);
  Shuffle(0, &places);
  places.resize(std::min(places.size(), kMaxSurveyedDocuments));

  // Words are counted, not documents, or every word would belong to the label
  // with the longest texts.
  std::vector<uint64_t> sizes(corpus.labels.size());
  uint64_t all = 0;
  // The documents that have each word.
  absl::flat_hash_map<std::string, std::vector<uint32_t>> occurrences;
  Featurizer::Reader reader(**featurizer);
  for (const size_t place : places) {
    const auto named = reader.ExtractNamed(corpus.items[place].document(),
                                           Vectorizer::Names::kWords);
    if (!named.ok()) continue;
    all += named->names.size();
    for (const size_t c : corpus.truths[place]) sizes[c] += named->names.size();
    for (const std::string& name : named->names) {
      occurrences[name].push_back(static_cast<uint32_t>(place));
    }
  }
  FeatureRanking ranking(sizes, all, top, kLeastWordRatio);
  std::vector<uint64_t> counts;
  for (const auto& [name, documents] : occurrences) {
    if (documents.size() < 2 || !IsWord(name)) continue;
    counts.assign(sizes.size(), 0);
    for (const uint32_t place : documents) {
      for (const size_t c : corpus.truths[place]) ++counts[c];
    }
    ranking.Offer(name, counts, documents.size());
  }
  return {.top_features = ranking.best()};
}

}  // namespace tamis
