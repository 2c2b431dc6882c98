#include "input/votes.h"

#include "text/normalizer.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {

uint64_t Votes::Cast(Item* item) {
  // A message's id is only its place in a mailbox.
  if (item->id.empty() || item->type == Document::Type::kMail) {
    return item->number;
  }
  uint64_t document = Hash(Trim(item->content), Hash(item->id));
  for (const Cell& cell : item->cells) document = Hash(cell.value, document);
  const uint32_t label = NumberOf(item->label);
  const auto [first, is_new] =
      firsts_.try_emplace(document, First{item->number, label});
  if (is_new) return item->number;

  Tally& tally = tallies_[document];
  if (tally.votes.empty())
    tally = {{{first->second.label, 1}}, first->second.label};
  const uint32_t lead = tally.votes[tally.leader];
  const uint32_t votes = ++tally.votes[label];
  if (votes >= lead) tally.leader = label;
  if (votes == 1 && tally.votes.size() == 2) ++disputed_;
  if (tally.leader != label) item->label = labels_[tally.leader];
  return first->second.number;
}

uint32_t Votes::NumberOf(const std::string& label) {
  if (const auto known = numbers_.find(label); known != numbers_.end()) {
    return known->second;
  }
  const auto [entry, is_new] = numbers_.try_emplace(
      FoldCase(Trim(label)), static_cast<uint32_t>(labels_.size()));
  if (is_new) labels_.push_back(label);
  const uint32_t number = entry->second;
  numbers_[label] = number;
  return number;
}

}  // namespace tamis
