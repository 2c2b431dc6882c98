#include "eval/corpus.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "classifier/labels.h"

namespace tamis {
namespace {

// The places of each label that occurs, shuffled.
std::vector<std::vector<size_t>> ByLabel(const Corpus& corpus,
                                         std::vector<size_t> places,
                                         uint64_t seed) {
  Shuffle(seed, &places);
  std::vector<std::vector<size_t>> groups(corpus.labels.size());
  for (const size_t place : places)
    groups[corpus.truth[place]].push_back(place);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

std::vector<size_t> All(const Corpus& corpus) {
  std::vector<size_t> places(corpus.items.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

absl::StatusOr<Corpus> Corpus::Of(
    std::vector<Item> items, const ModelOptions& options,
    const std::vector<std::string>& known,
    std::vector<std::pair<size_t, absl::Status>>* refused) {
  Corpus corpus;
  LabelSpellings spellings(options);
  for (const std::string& label : known) spellings.Fix(label);
  for (Item& item : items) {
    const absl::Status status = spellings.Use(item.label);
    if (absl::IsFailedPrecondition(status)) return status;
    if (status.ok()) {
      corpus.items.push_back(std::move(item));
    } else {
      refused->emplace_back(&item - items.data(), item.Locate(status));
    }
  }
  std::set<std::string> labels(known.begin(), known.end());
  for (Item& item : corpus.items) {
    item.label = std::string(spellings.Spelling(item.label));
    labels.insert(item.label);
  }
  corpus.labels.assign(labels.begin(), labels.end());
  for (const Item& item : corpus.items) {
    corpus.truth.push_back(static_cast<size_t>(
        std::ranges::lower_bound(corpus.labels, item.label) -
        corpus.labels.begin()));
  }
  return corpus;
}

// The standard fixes mt19937_64's numbers, but not std::shuffle's use of them.
void Shuffle(uint64_t seed, std::vector<size_t>* places) {
  std::mt19937_64 random(seed);
  for (size_t size = places->size(); size > 1; --size) {
    std::swap((*places)[size - 1], (*places)[random() % size]);
  }
}

Split StratifiedSplit(const Corpus& corpus, double share, uint64_t seed) {
  Split split;
  for (const std::vector<size_t>& group : ByLabel(corpus, All(corpus), seed)) {
    const auto middle =
        group.begin() + std::lround(share * static_cast<double>(group.size()));
    split.train.insert(split.train.end(), group.begin(), middle);
    split.test.insert(split.test.end(), middle, group.end());
  }
  std::ranges::sort(split.train);
  std::ranges::sort(split.test);
  return split;
}

std::vector<Split> StratifiedFolds(const Corpus& corpus, size_t folds,
                                   uint64_t seed) {
  std::vector<size_t> fold_of(corpus.items.size());
  size_t dealt = 0;
  for (const std::vector<size_t>& group : ByLabel(corpus, All(corpus), seed)) {
    for (const size_t place : group) fold_of[place] = dealt++ % folds;
  }
  std::vector<Split> splits(folds);
  for (size_t fold = 0; fold < folds; ++fold) {
    for (size_t place = 0; place < fold_of.size(); ++place) {
      (fold_of[place] == fold ? splits[fold].test : splits[fold].train)
          .push_back(place);
    }
  }
  return splits;
}

std::vector<size_t> Balanced(const Corpus& corpus, std::vector<size_t> places,
                             Balance balance, uint64_t seed) {
  if (balance == Balance::kNone || places.empty()) return places;
  const auto groups = ByLabel(corpus, std::move(places), seed);
  const auto [smallest, largest] = std::ranges::minmax_element(
      groups, {}, [](const auto& group) { return group.size(); });
  const size_t size =
      (balance == Balance::kOversample ? largest : smallest)->size();
  std::vector<size_t> balanced;
  for (const std::vector<size_t>& group : groups) {
    for (size_t i = 0; i < size; ++i)
      balanced.push_back(group[i % group.size()]);
  }
  std::ranges::sort(balanced);
  return balanced;
}

}  // namespace tamis
