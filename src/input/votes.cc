#include "input/votes.h"

#include <algorithm>

#include "text/label_key.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {

uint64_t Votes::Cast(Item* item) {
  // A message's id is only its place in a mailbox.
  if (item->id.empty() || item->type == Document::Type::kMail) {
    return item->number;
  }
  uint64_t document = Hash(Trim(item->content), Hash(item->id));
  if (item->type == Document::Type::kRow) {
    for (const Cell& cell : item->cells) document = Hash(cell.value, document);
  }
  ballot_.clear();
  for (const std::string& label : item->AllLabels()) {
    ballot_.push_back(NumberOf(label));
  }
  std::ranges::sort(ballot_);
  ballot_.erase(std::unique(ballot_.begin(), ballot_.end()), ballot_.end());
  const auto [entry, is_new] = firsts_.try_emplace(
      document, First{item->number, static_cast<uint32_t>(first_labels_.size()),
                      static_cast<uint32_t>(ballot_.size()), item->weight});
  const First& first = entry->second;
  if (is_new) {
    first_labels_.insert(first_labels_.end(), ballot_.begin(), ballot_.end());
    return first.number;
  }

  const auto [place, is_second] = tallies_.try_emplace(document);
  Tally& tally = place->second;
  const auto count = [&tally](std::span<const uint32_t> labels, double weight) {
    if (weight == 0) return;
    tally.total += weight;
    tally.latest = weight;
    for (const uint32_t label : labels) {
      const double votes = tally.votes[label] += weight;
      if (votes >= tally.lead) {
        tally.leader = label;
        tally.lead = votes;
        tally.weight = weight;
      }
    }
  };
  const auto firsts = std::span(first_labels_).subspan(first.start, first.size);
  if (is_second) count(firsts, first.weight);
  count(ballot_, item->weight);
  if (!std::ranges::equal(firsts, ballot_) &&
      !std::exchange(tally.disputed, true)) {
    ++disputed_;
  }
  if (tally.total == 0) return first.number;
  if (item->weight == 0) item->weight = tally.latest;
  if (!item->label.empty()) {
    item->weight = tally.weight;
    if (tally.leader != ballot_[0]) item->label = labels_[tally.leader];
    return first.number;
  }
  item->labels.clear();
  for (const auto& [label, votes] : tally.votes) {
    if (2 * votes == tally.total ? std::ranges::binary_search(ballot_, label)
                                 : 2 * votes > tally.total) {
      item->labels.push_back(labels_[label]);
    }
  }
  std::ranges::sort(item->labels);
  return first.number;
}

uint32_t Votes::NumberOf(const std::string& label) {
  if (const auto known = numbers_.find(label); known != numbers_.end()) {
    return known->second;
  }
  const auto [entry, is_new] = numbers_.try_emplace(
      LabelKey(label), static_cast<uint32_t>(labels_.size()));
  if (is_new) labels_.push_back(label);
  const uint32_t number = entry->second;
  numbers_[label] = number;
  return number;
}

}  // namespace tamis
