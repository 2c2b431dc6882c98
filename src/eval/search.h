#ifndef TAMIS_EVAL_SEARCH_H_
#define TAMIS_EVAL_SEARCH_H_

#include <span>
#include <vector>

#include "eval/trial.h"

namespace tamis {

// Which options may differ from the trial's.
struct SearchSpace {
  bool kind = true, alpha = true, ngrams = true;
};

struct Candidate {
  ModelOptions options;
  double accuracy = 0, micro_f1 = 0, macro_f1 = 0, log_loss = 0;
};

struct SearchResult {
  std::vector<Candidate> ranking;  // Best first: by Quality(), then log loss.
  std::vector<absl::Status> problems;
  uint64_t retired = 0;  // As in TrialResult.
};

// For each kind, tries every n-gram length, and then every alpha with the best
// of those. That finds nearly what the full grid would, in half the time.
absl::StatusOr<SearchResult> Search(const Corpus& corpus,
                                    std::span<const Split> folds,
                                    const Trial& trial,
                                    const SearchSpace& space);

}  // namespace tamis

#endif  // TAMIS_EVAL_SEARCH_H_
