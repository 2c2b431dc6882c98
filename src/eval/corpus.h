#ifndef TAMIS_EVAL_CORPUS_H_
#define TAMIS_EVAL_CORPUS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "input/input.h"
#include "tamis/options.h"

namespace tamis {

// Labelled documents in memory.
struct Corpus {
  // Gives each label one spelling. An item whose label is not allowed is left
  // out and its place and the reason appended to `*refused`. The `known`
  // labels, of a model, are among the corpus's and keep their spelling.
  static absl::StatusOr<Corpus> Of(
      std::vector<Item> items, const ModelOptions& options,
      const std::vector<std::string>& known,
      std::vector<std::pair<size_t, absl::Status>>* refused);

  std::vector<Item> items;
  std::vector<std::string> labels;  // In alphabetical order.
  std::vector<size_t> truth;        // For each item, a place in `labels`.
};

// Places in a corpus, none of them on both sides.
struct Split {
  std::vector<size_t> train, test;
};

// All of these give the same result for a seed on every machine.

// Each label has `share` of its documents, rounded, in the training part.
Split StratifiedSplit(const Corpus& corpus, double share, uint64_t seed);

// Each document is tested once, and each label is spread evenly.
std::vector<Split> StratifiedFolds(const Corpus& corpus, size_t folds,
                                   uint64_t seed);

enum class Balance { kNone, kOversample, kUndersample };

// `places`, repeated or thinned until the labels in it are equally many.
std::vector<size_t> Balanced(const Corpus& corpus, std::vector<size_t> places,
                             Balance balance, uint64_t seed);

void Shuffle(uint64_t seed, std::vector<size_t>* places);

}  // namespace tamis

#endif  // TAMIS_EVAL_CORPUS_H_
