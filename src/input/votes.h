#ifndef TAMIS_INPUT_VOTES_H_
#define TAMIS_INPUT_VOTES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "input/input.h"

namespace tamis {

// Labelling tools export a row for each annotator of a document. Rows with the
// same id and content are one lesson, and this lets their majority label it.
class Votes {
 public:
  // Counts the item's labels by its weight, and replaces them with the
  // majority's so far. In a tie, the latest row decides. Where a document may
  // have several labels, each is voted on by itself. The item gets the weight
  // of the latest row that was not outvoted. Returns the number of the first
  // item that was the same document, which may be its own.
  uint64_t Cast(Item* item);

  // How many documents have had rows that disagree.
  uint64_t disputed() const { return disputed_; }

 private:
  // Nearly all documents have one row, so a tally is made only for a second.
  struct First {
    uint64_t number;
    // Its labels, in `first_labels_`.
    uint32_t start, size;
    double weight;
  };
  struct Tally {
    absl::flat_hash_map<uint32_t, double> votes;  // By label.
    double total = 0, latest = 0;  // Weights of the rows that have voted.
    uint32_t leader = 0;           // The label with most votes.
    double lead = 0;               // Those votes.
    double weight = 0;             // Of the latest row for the leader.
    bool disputed = false;
  };

  uint32_t NumberOf(const std::string& label);

  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;  // In `labels_`.
  // Both by a hash of the document.
  absl::flat_hash_map<uint64_t, First> firsts_;
  absl::flat_hash_map<uint64_t, Tally> tallies_;
  std::vector<uint32_t> first_labels_;
  std::vector<uint32_t> ballot_;  // The labels of the item in hand, in order.
  uint64_t disputed_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_INPUT_VOTES_H_
