#include "eval/search.h"

#include <algorithm>

#include "eval/metrics.h"
#include "tamis/settings.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr std::array kAlphas = {0.03, 0.1, 0.3, 1.0};

void Rank(std::span<Candidate> candidates) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& one) {
    return std::pair(-one.micro_f1, one.log_loss);
  });
}

}  // namespace

absl::StatusOr<SearchResult> Search(const Corpus& corpus,
                                    std::span<const Split> folds,
                                    const Trial& trial,
                                    const SearchSpace& space) {
  SearchResult search;
  const auto attempt = [&](const ModelOptions& options) -> absl::Status {
    Trial variant = trial;
    variant.options = options;
    TAMIS_ASSIGN_OR_RETURN(TrialResult result,
                           RunSplits(corpus, folds, variant));
    if (result.predictions.empty()) return result.problems.at(0);
    const Metrics metrics = Measure(corpus.labels, result.predictions);
    search.ranking.push_back({options, metrics.accuracy, metrics.micro_f1,
                              metrics.macro_f1, metrics.log_loss});
    search.retired = std::max(search.retired, result.retired);
    search.problems = std::move(result.problems);
    return absl::OkStatus();
  };

  std::vector<Kind> kinds = {trial.options.kind};
  if (space.kind && !trial.options.per_user && !corpus.multi_label) {
    kinds = {Kind::kCorrected, Kind::kMultinomial, Kind::kBernoulli,
             Kind::kComplement};
  }
  for (const Kind kind : kinds) {
    ModelOptions options = trial.options;
    options.kind = kind;
    const size_t first = search.ranking.size();
    const bool lengths = space.ngrams && kind != Kind::kTable;
    for (const int ngrams :
         lengths ? std::vector{3, 2, 1} : std::vector{options.ngrams}) {
      options.ngrams = ngrams;
      TAMIS_RETURN_IF_ERROR(attempt(options));
    }
    Rank(std::span(search.ranking).subspan(first));
    options = search.ranking[first].options;
    const double tried = Alpha(options);
    for (const double alpha : kAlphas) {
      options.alpha = alpha;
      if (space.alpha && alpha != tried)
        TAMIS_RETURN_IF_ERROR(attempt(options));
    }
  }
  Rank(search.ranking);
  return search;
}

}  // namespace tamis
