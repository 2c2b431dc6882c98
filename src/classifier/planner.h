#ifndef TAMIS_CLASSIFIER_PLANNER_H_
#define TAMIS_CLASSIFIER_PLANNER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "classifier/labels.h"
#include "store/spool.h"
#include "store/state.h"
#include "tamis/classifier.h"

namespace tamis {

// Works out what requests mean for one state of a model, and which records they
// need. One planner serves requests to learn or requests to forget, not both.
class Planner {
 public:
  struct Decision {
    Outcome outcome;
    std::string_view label;  // Valid as long as the planner.
  };

  // New records are made in `spool` and appended to `records`.
  Planner(const State& state, Spool* spool, std::vector<Record>* records);

  // Call first, with the options that the lessons were made for. It fails if
  // those are not the model's, and settles an undecided profile.
  absl::Status Expect(const ModelOptions& options);

  // Call for every lesson before the first Learn(), so that the spelling of
  // labels does not depend on their order.
  absl::Status UseLabel(std::string_view label);
  // Or call both for each lesson in turn; the first spelling then stays.
  void KeepSpelling(std::string_view label) { labels_.Fix(label); }
  std::string_view Spelling(std::string_view label) const {
    return labels_.Spelling(label);
  }

  // A `copy` comes from another model. It is stored even if it changes nothing,
  // so that it is recognised when it comes again.
  absl::StatusOr<Decision> Learn(const Record& record, bool copy);

  // Forgets the document that `lesson` was made from.
  Decision Forget(const Lesson& lesson, bool or_without_id);

  // Removes the selected lessons.
  void Undo(const Selector& selector, Report* report);

  // Call last, after Forget() or Undo().
  absl::Status Finish();

 private:
  struct Version {
    std::string_view label;
    bool automatic;
  };

  const Ledger::Entry* LatestWithContent(uint64_t content, bool without_id);

  const State& state_;
  const Ledger& ledger_;
  Spool* const spool_;
  std::vector<Record>* const records_;
  LabelSpellings labels_;

  // What the requests so far will do.
  absl::flat_hash_map<uint64_t, Version> learned_;  // By document.
  absl::flat_hash_set<uint64_t> forgotten_;
  // How many entries LatestWithContent() has passed, by its arguments.
  absl::flat_hash_map<std::pair<uint64_t, bool>, size_t> searched_;
  std::vector<Removal> removals_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_PLANNER_H_
