#ifndef TAMIS_CLASSIFIER_REPEATS_H_
#define TAMIS_CLASSIFIER_REPEATS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "classifier/planner.h"
#include "tamis/batch.h"

namespace tamis {

// The lessons that came from one file.
struct Source {
  std::string name;  // Empty for a pipe or a program's own examples.
  std::vector<Record> lessons;
  uint64_t hash = 0;  // Of the user and the lessons.
  bool has_observations = false;
  uint64_t fingerprint = 0;  // That hash, if the file could be counted twice.
};

// Finds the rows of files that a model has learned already, where no id tells
// so.
class Repeats {
 public:
  struct Found {
    std::vector<bool> rows;   // Whether to pass over each.
    bool whole_file = false;  // That very file has been learned.
  };

  // `state` and `planner` must outlive this.
  Repeats(const State& state, Batch::Overlap overlap, Planner* planner)
      : state_(state), overlap_(overlap), planner_(planner) {}

  // Call for each file of a batch in turn. With Overlap::kRefuse, it fails for
  // a file that is mostly repeats.
  absl::StatusOr<Found> Find(const Source& source);

 private:
  // The lessons that have one content and the same labels.
  struct Copies {
    uint64_t all = 0, without_id = 0;
  };
  using CopiesByKey = absl::flat_hash_map<uint64_t, Copies>;

  void ReadLedger();
  const CopiesByKey::value_type* CopiesOf(const Lesson& lesson) const;
  bool MayHaveGotIds(const Source& source) const;
  std::vector<bool> MatchWithoutIds(const Source& source) const;
  std::vector<bool> MatchWithIds(const Source& source) const;

  const State& state_;
  const Batch::Overlap overlap_;
  Planner* const planner_;
  absl::flat_hash_set<uint64_t> met_;  // The fingerprints of this batch.

  bool has_read_ledger_ = false;
  absl::flat_hash_set<uint64_t> fingerprints_;
  CopiesByKey copies_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_REPEATS_H_
