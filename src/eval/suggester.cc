#include "eval/suggester.h"

#include <algorithm>
#include <cmath>

#include "util/hash.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Each run takes a pass over the model's lessons.
constexpr size_t kRunItems = 8192;
constexpr size_t kRunBytes = size_t{16} << 20;
constexpr double kRandomShare = 0.4;
// The very closest calls are often alike, so chance has a say in their rank.
constexpr double kJitter = 0.3;

// From 0 to 1, and the same for the same content.
double Chance(uint64_t content) {
  return std::ldexp(static_cast<double>(Hash("suggest", content)), -64);
}

// How much more probable the best label is than the next.
double Margin(const Result& result) {
  double second = 0;
  for (size_t i = 0; i < result.probabilities.size(); ++i) {
    if ((*result.labels)[i] == result.label) continue;
    second = std::max(second, result.probabilities[i]);
  }
  return result.probability - second;
}

// For several labels: how far the closest call is from its threshold, as a
// share of the way to certainty.
double Margin(const Result& result, const ModelInfo& model) {
  double least = 1;
  auto cutoff = model.cutoffs.begin();
  // Both lists are in order.
  for (size_t i = 0; i < result.probabilities.size(); ++i) {
    const std::string& label = (*result.labels)[i];
    while (cutoff != model.cutoffs.end() && cutoff->first < label) ++cutoff;
    if (cutoff == model.cutoffs.end() || cutoff->first != label) continue;
    const double threshold = std::clamp(cutoff->second.threshold, 0.01, 0.99);
    const double lead = result.probabilities[i] - threshold;
    least = std::min(least, lead / (lead < 0 ? -threshold : 1 - threshold));
  }
  return least;
}

}  // namespace

Suggester::Suggester(const Classifier* classifier, std::string user,
                     size_t count)
    : classifier_(*classifier), user_(std::move(user)), count_(count) {}

absl::Status Suggester::Add(Item* item) {
  if (!item->error.ok()) {
    Refuse(item->Locate(item->error));
  } else if (!Trim(item->content).empty() || !item->cells.empty()) {
    waiting_bytes_ += item->content.size() + sizeof(Cell) * item->cells.size();
    waiting_.push_back(std::move(*item));
  }
  return waiting_.size() < kRunItems && waiting_bytes_ < kRunBytes
             ? absl::OkStatus()
             : Weigh();
}

absl::Status Suggester::Weigh() {
  std::vector<Document> documents;
  documents.reserve(waiting_.size());
  for (const Item& item : waiting_) documents.push_back(item.document());
  std::vector<Result> results(documents.size());
  std::vector<absl::Status> statuses(documents.size());
  classifier_.ScoreAll(documents, user_, results, statuses);
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Recognition> known,
                         classifier_.Recognize(documents, user_));
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo model,
                         classifier_.Describe(/*full=*/false));
  for (size_t i = 0; i < documents.size(); ++i) {
    if (!statuses[i].ok()) Refuse(waiting_[i].Locate(statuses[i]));
    if (!statuses[i].ok() || known[i].lesson) continue;
    const uint64_t content = known[i].content;
    if (known[i].probe) {
      Offer({Chance(content), content}, waiting_[i], results[i], &random_);
    } else {
      const double margin = results[i].multi_label ? Margin(results[i], model)
                                                   : Margin(results[i]);
      Offer({margin + kJitter * Chance(content), content}, waiting_[i],
            results[i], &doubtful_);
    }
  }
  waiting_.clear();
  waiting_bytes_ = 0;
  return absl::OkStatus();
}

void Suggester::Offer(const Shortlist::key_type& rank, const Item& item,
                      const Result& result, Shortlist* list) const {
  if (list->size() == count_ && rank >= list->rbegin()->first) return;
  list->try_emplace(rank, Pick{item, result});  // A copy has the same rank.
  if (list->size() > count_) list->erase(std::prev(list->end()));
}

absl::StatusOr<std::vector<Suggester::Pick>> Suggester::Finish() {
  TAMIS_RETURN_IF_ERROR(Weigh());
  std::vector<Pick> picks;
  for (double random_picks = 0;
       picks.size() < count_ && !(doubtful_.empty() && random_.empty());) {
    const bool due = random_picks + 0.5 <
                     kRandomShare * static_cast<double>(picks.size() + 1);
    Shortlist& list =
        doubtful_.empty() || (due && !random_.empty()) ? random_ : doubtful_;
    random_picks += &list == &random_ ? 1 : 0;
    picks.push_back(std::move(list.extract(list.begin()).mapped()));
  }
  return picks;
}

}  // namespace tamis
