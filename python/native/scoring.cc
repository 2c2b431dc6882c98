#include "native/scoring.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iterator>

#include "eval/suggester.h"
#include "native/calls.h"
#include "native/documents.h"
#include "native/errors.h"
#include "text/label_key.h"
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
    std::vector<std::string> keys;  // Of `known_`, if any is needed.
    for (size_t column = 0; column < labels_.size(); ++column) {
      auto place = static_cast<size_t>(
          std::ranges::lower_bound(*known_, labels_[column]) - known_->begin());
      if (place == known_->size() || (*known_)[place] != labels_[column]) {
        if (keys.empty()) {
          std::ranges::transform(*known_, std::back_inserter(keys), LabelKey);
        }
        place = static_cast<size_t>(
            std::ranges::find(keys, LabelKey(labels_[column])) - keys.begin());
      }
      if (place < known_->size()) columns_.push_back({place, column});
    }
  }

  size_t Best(const Result& result) const {
    const auto probability = [&](const Column& one) {
      return result.probabilities[one.place];
    };
    // The verdict's label is among them, unless the model was taught directly.
    auto best = std::ranges::find_if(columns_, [&](const Column& one) {
      return probability(one) == result.probability &&
             (*known_)[one.place] == result.label;
    });
    if (best == columns_.end()) {
      best = std::ranges::max_element(columns_, {}, probability);
    }
    return best == columns_.end() ? 0 : best->column;
  }

  double Value(const Result& result, size_t place) const {
    const double probability = result.probabilities[place];
    if (measure_ == Measure::kProbability) return probability;
    if (measure_ == Measure::kScore) return result.scores[place];
    if (measure_ == Measure::kGiven) {
      return static_cast<double>(std::ranges::count(result.given, place));
    }
    if (result.multi_label) return std::log(probability / (1 - probability));
    return (*known_)[place] == result.label ? result.log_odds
                                            : -result.log_odds;
  }

  std::span<const std::string> labels_;
  Measure measure_;
  std::span<double> table_;
  std::shared_ptr<const std::vector<std::string>> known_;
  std::vector<Column> columns_;
};

class StrictSuggester final : public Suggester {
 public:
  using Suggester::Suggester;

 private:
  void Refuse(const absl::Status& problem) override { Check(problem); }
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

std::pair<std::vector<size_t>, std::vector<Result>> Suggest(
    const Classifier& classifier, std::span<const Document> documents,
    const std::string& user, size_t count, const std::stop_token& stop) {
  StrictSuggester suggester(&classifier, user, count);
  for (size_t i = 0; i < documents.size(); ++i) {
    CheckStop(stop);
    Item item;
    item.type = documents[i].type;
    item.content = documents[i].content;
    item.cells.assign(documents[i].cells.begin(), documents[i].cells.end());
    item.path = fmt::format("document {}", i);
    item.number = i + 1;
    Check(suggester.Add(&item));
  }
  std::pair<std::vector<size_t>, std::vector<Result>> picks;
  for (Suggester::Pick& pick : Take(suggester.Finish())) {
    picks.first.push_back(pick.item.number - 1);
    picks.second.push_back(std::move(pick.result));
  }
  return picks;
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
