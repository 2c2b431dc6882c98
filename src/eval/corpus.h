#ifndef TAMIS_EVAL_CORPUS_H_
#define TAMIS_EVAL_CORPUS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "input/input.h"
#include "tamis/options.h"

namespace tamis {

// Labels, as places in Corpus::labels, in order.
using LabelSet = absl::InlinedVector<size_t, 2>;

// Labelled documents in memory.
struct Corpus {
  // Maps the labels as the options say, and gives each one spelling. The first
  // `training` items are those that were given to learn from. An item whose
  // label is not allowed is left out and the reason appended to `*refused`. The
  // `known` labels, of a model, are among the corpus's and keep their spelling.
  static absl::StatusOr<Corpus> Of(std::vector<Item> items, size_t training,
                                   const ModelOptions& options,
                                   const std::vector<std::string>& known,
                                   std::vector<absl::Status>* refused);

  std::vector<std::string> Names(const LabelSet& set) const;

  std::vector<Item> items;
  std::vector<std::string> labels;  // In alphabetical order.
  bool multi_label = false;
  // For each item: its labels, and a hash that is the same for its copies.
  std::vector<LabelSet> truths;
  std::vector<uint64_t> contents;
  std::vector<uint64_t> texts;  // Likewise, whatever cells are beside a text.

  size_t training = 0;  // How many of those items are left.
  uint64_t blank = 0;  // Items that were left out as they have nothing in them.
};

// Places in a corpus, none of them on both sides.
struct Split {
  std::vector<size_t> train, test;
};

// All of these give the same result for a seed on every machine. A document
// with several labels counts under the rarest.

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
