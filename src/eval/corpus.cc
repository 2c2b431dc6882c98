#include "eval/corpus.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "classifier/labels.h"
#include "mail/identity.h"
#include "tamis/settings.h"
#include "text/normalizer.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

// The places of each label that occurs, shuffled.
std::vector<std::vector<size_t>> ByLabel(const Corpus& corpus,
                                         std::vector<size_t> places,
                                         uint64_t seed) {
  Shuffle(seed, &places);
  std::vector<size_t> sizes(corpus.labels.size());
  for (const LabelSet& truths : corpus.truths) {
    for (const size_t c : truths) ++sizes[c];
  }
  // The last is for documents without a label.
  std::vector<std::vector<size_t>> groups(corpus.labels.size() + 1);
  for (const size_t place : places) {
    const LabelSet& truths = corpus.truths[place];
    const auto* const rarest = std::ranges::min_element(
        truths, {}, [&](size_t c) { return sizes[c]; });
    (truths.empty() ? groups.back() : groups[*rarest]).push_back(place);
  }
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

std::vector<size_t> All(const Corpus& corpus) {
  std::vector<size_t> places(corpus.items.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

std::span<std::string> LabelsOf(Item* item) {
  return item->label.empty() ? item->labels : std::span(&item->label, 1);
}

// Returns false if the item is left out.
bool MapLabels(const ModelOptions& options, Item* item) {
  for (std::string& label : LabelsOf(item)) {
    label = std::string(MappedLabel(options, label));
    if (label.empty() && !options.multi_label) return false;
  }
  const bool had_labels = !item->labels.empty();
  std::erase(item->labels, "");
  return !had_labels || !item->labels.empty();
}

bool IsBlank(const Item& item) {
  return item.type == Document::Type::kText && Trim(item.content).empty() &&
         std::ranges::all_of(item.cells, [](const Cell& cell) {
           return Trim(cell.value).empty();
         });
}

// A model sees no difference of case or spacing.
uint64_t ContentOf(const Item& item, std::span<const Cell> cells) {
  if (item.type == Document::Type::kMail) return MessageIdentity(item.content);
  std::string text = item.content;
  for (const Cell& cell : cells) text.append(1, '\0').append(cell.value);
  absl::RemoveExtraAsciiWhitespace(&text);
  return Hash(IsAscii(text) ? Lower(text) : FoldCase(text));
}

}  // namespace

absl::StatusOr<Corpus> Corpus::Of(std::vector<Item> items, size_t training,
                                  const ModelOptions& options,
                                  const std::vector<std::string>& known,
                                  std::vector<absl::Status>* refused) {
  Corpus corpus = {.multi_label = options.multi_label};
  LabelSpellings spellings(options);
  for (const std::string& label : known) spellings.Fix(label);
  for (size_t place = 0; place < items.size(); ++place) {
    Item& item = items[place];
    if (!MapLabels(options, &item)) continue;
    if (IsBlank(item)) {
      ++corpus.blank;
      continue;
    }
    absl::Status status;
    for (const std::string& label : LabelsOf(&item)) {
      status.Update(spellings.Use(label));
    }
    if (absl::IsFailedPrecondition(status)) return status;
    if (status.ok()) {
      corpus.items.push_back(std::move(item));
      corpus.training += place < training ? 1 : 0;
    } else {
      refused->push_back(item.Locate(status));
    }
  }
  std::set<std::string> labels(known.begin(), known.end());
  for (Item& item : corpus.items) {
    for (std::string& label : LabelsOf(&item)) {
      label = std::string(spellings.Spelling(label));
      labels.insert(label);
    }
  }
  corpus.labels.assign(labels.begin(), labels.end());
  for (Item& item : corpus.items) {
    LabelSet& truths = corpus.truths.emplace_back();
    for (const std::string& label : LabelsOf(&item)) {
      truths.push_back(
          static_cast<size_t>(std::ranges::lower_bound(corpus.labels, label) -
                              corpus.labels.begin()));
    }
    std::ranges::sort(truths);
    truths.erase(std::unique(truths.begin(), truths.end()), truths.end());
    corpus.contents.push_back(ContentOf(item, item.cells));
    const bool both = !item.cells.empty() && !Trim(item.content).empty();
    corpus.texts.push_back(both ? ContentOf(item, {}) : corpus.contents.back());
  }
  return corpus;
}

std::vector<std::string> Corpus::Names(const LabelSet& set) const {
  std::vector<std::string> names;
  for (const size_t c : set) names.push_back(labels[c]);
  return names;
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
