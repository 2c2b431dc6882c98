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

bool IsWord(std::string_view name) {
  return std::ranges::any_of(name, [](char c) {
    return (c & 0x80) != 0 ||
           absl::ascii_isalnum(static_cast<unsigned char>(c));
  });
}

}  // namespace

FeatureRanking::FeatureRanking(std::span<const uint64_t> sizes, size_t top)
    : top_(top), sizes_(sizes.begin(), sizes.end()), best_(sizes.size()) {}

void FeatureRanking::Offer(std::string_view name,
                           std::span<const uint64_t> counts) {
  const double documents = std::accumulate(sizes_.begin(), sizes_.end(), 0.0);
  const double with_feature =
      std::accumulate(counts.begin(), counts.end(), 0.0);
  for (size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] == 0) continue;
    // The four cells of label against feature, each with a half added.
    const auto count = static_cast<double>(counts[c]);
    const double both = count + 0.5;
    const double label_only = sizes_[c] - count + 0.5;
    const double feature_only = with_feature - count + 0.5;
    const double neither = documents - sizes_[c] - with_feature + count + 0.5;
    const double strength =
        std::log(both * neither / (label_only * feature_only)) /
        std::sqrt(1 / both + 1 / label_only + 1 / feature_only + 1 / neither);
    std::vector<Survey::Feature>& best = best_[c];
    const auto place =
        std::ranges::find_if(best, [&](const Survey::Feature& other) {
          return std::pair(-strength, name) <
                 std::pair(-other.strength, std::string_view(other.name));
        });
    if (strength <= 0 || static_cast<size_t>(place - best.begin()) >= top_)
      continue;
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

  std::vector<uint64_t> sizes(corpus.labels.size());
  // The label of each document that has the word.
  absl::flat_hash_map<std::string, std::vector<uint16_t>> occurrences;
  for (const size_t place : places) {
    const auto named =
        (*featurizer)
            ->ExtractNamed(corpus.items[place].document(), /*count=*/false);
    if (!named.ok()) continue;
    ++sizes[corpus.truth[place]];
    for (const std::string& name : named->names) {
      occurrences[name].push_back(static_cast<uint16_t>(corpus.truth[place]));
    }
  }
  FeatureRanking ranking(sizes, top);
  std::vector<uint64_t> counts;
  for (const auto& [name, labels] : occurrences) {
    if (labels.size() < 2 || !IsWord(name)) continue;
    counts.assign(sizes.size(), 0);
    for (const uint16_t label : labels) ++counts[label];
    ranking.Offer(name, counts);
  }
  return {.top_features = ranking.best()};
}

}  // namespace tamis
