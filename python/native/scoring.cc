#include "native/scoring.h"

#include <algorithm>
#include <atomic>

#include "native/calls.h"
#include "native/documents.h"
#include "native/errors.h"
#include "util/guarded.h"
#include "util/parallel.h"
#include "util/status.h"

namespace tamis::python {
namespace {

constexpr size_t kDocumentsPerTurn = 64;
// Starting a thread costs about as much as scoring this much text.
constexpr size_t kBytesPerThread = 16 << 10;

size_t ThreadsFor(std::span<const Document> documents) {
  const size_t bytes = WorkBytes(documents);
  if (documents.size() < 2 || bytes < kBytesPerThread) return 1;
  return std::min({CoreCount(), documents.size(), bytes / kBytesPerThread});
}

// Calls use(i, result) for each document i, from several threads. Each has its
// own copy of `use`.
template <typename Use>
void ForEachResult(const Classifier& classifier,
                   std::span<const Document> documents, std::string_view user,
                   const std::stop_token& stop, const Use& use) {
  const size_t threads = ThreadsFor(documents);
  const size_t turn =
      std::clamp<size_t>(documents.size() / threads, 1, kDocumentsPerTurn);
  std::vector<absl::Status> statuses(documents.size());
  std::vector<absl::Status> thrown(threads);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Use own_use = use;
    std::vector<Result> results(turn);
    for (size_t first = 0; (first = next.fetch_add(turn)) < documents.size();) {
      if (stop.stop_requested()) return;
      const size_t count = std::min(turn, documents.size() - first);
      classifier.ScoreAll(documents.subspan(first, count), user,
                          std::span(results).first(count),
                          std::span(statuses).subspan(first, count));
      for (size_t i = 0; i < count; ++i) {
        if (statuses[first + i].ok()) own_use(first + i, results[i]);
      }
    }
  };
  RunInParallel(threads,
                [&](size_t thread) { thrown[thread] = Guarded(work); });
  CheckStop(stop);
  for (const absl::Status& status : thrown) Check(status);
  CheckEach(statuses);
}

// Writes results into the rows of a table.
class RowWriter {
 public:
  RowWriter(std::span<const std::string> labels, Measure measure,
            std::span<double> table)
      : labels_(labels), measure_(measure), table_(table) {}

  void operator()(size_t row, const Result& result) {
    if (result.labels != known_) FindColumns(result);
    if (measure_ == Measure::kBest) {
      table_[row] = static_cast<double>(Best(result));
      return;
    }
    double* const cells = table_.data() + row * labels_.size();
    for (const auto [place, column] : columns_) {
      cells[column] = Value(result, place);
    }
  }

 private:
  struct Column {
    size_t place;  // In Result::labels.
    size_t column;
  };

  void FindColumns(const Result& result) {
    known_ = result.labels;
    columns_.clear();
    for (size_t column = 0; column < labels_.size(); ++column) {
      const auto found = std::ranges::lower_bound(*known_, labels_[column]);
      if (found == known_->end() || *found != labels_[column]) continue;
      columns_.push_back(
          {static_cast<size_t>(found - known_->begin()), column});
    }
  }

  size_t Best(const Result& result) const {
    const auto probability = [&](const Column& one) {
      return result.probabilities[one.place];
    };
    // The verdict's label is among them, unless the model was taught directly.
    auto best = std::ranges::find(columns_, result.probability, probability);
    if (best == columns_.end()) {
      best = std::ranges::max_element(columns_, {}, probability);
    }
    return best == columns_.end() ? 0 : best->column;
  }

  double Value(const Result& result, size_t place) const {
    if (measure_ == Measure::kProbability) return result.probabilities[place];
    if (measure_ == Measure::kScore) return result.scores[place];
    return (*known_)[place] == result.label ? result.log_odds
                                            : -result.log_odds;
  }

  std::span<const std::string> labels_;
  Measure measure_;
  std::span<double> table_;
  std::shared_ptr<const std::vector<std::string>> known_;
  std::vector<Column> columns_;
};

}  // namespace

std::vector<Result> ScoreEach(const Classifier& classifier,
                              std::span<const Document> documents,
                              std::string_view user,
                              const std::stop_token& stop) {
  std::vector<Result> results(documents.size());
  ForEachResult(
      classifier, documents, user, stop,
      [&results](size_t i, const Result& result) { results[i] = result; });
  return results;
}

void ScoreToTable(const Classifier& classifier,
                  std::span<const Document> documents,
                  std::span<const std::string> labels, Measure measure,
                  std::span<double> table, const std::stop_token& stop) {
  const size_t width = measure == Measure::kBest ? 1 : labels.size();
  if (table.size() != documents.size() * width) {
    Check(BadUsage("the table does not fit the documents and labels"));
  }
  ForEachResult(classifier, documents, {}, stop,
                RowWriter(labels, measure, table));
}

}  // namespace tamis::python
