#ifndef TAMIS_CLASSIFIER_PLANNER_H_
#define TAMIS_CLASSIFIER_PLANNER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "classifier/allowance.h"
#include "classifier/labels.h"
#include "store/spool.h"
#include "store/state.h"
#include "tamis/classifier.h"

namespace tamis {

// Works out what requests mean for one state of a model, and which records they
// need. One planner serves requests to learn or requests to forget, not both.
class Planner {
 public:
  // Its labels are as in Lesson, and valid as long as the planner and the
  // lesson that it is about.
  struct Decision {
    // Counts it in a report.
    void AddTo(Report* report, uint64_t times = 1) const;

    Outcome outcome;
    std::string_view labels;
    std::string_view previous;  // If it is relabelled.
    bool personal = false;      // As in Receipt.
  };

  // New records are made in `spool` and appended to `records`.
  Planner(const State& state, Spool* spool, std::vector<Record>* records);

  // Call first, with the options that the lessons were made for. It fails if
  // those are not the model's, and settles an undecided profile.
  absl::Status Expect(const ModelOptions& options);

  // Call for every lesson before the first Learn(), so that the spelling of
  // labels does not depend on their order.
  absl::Status UseLabels(std::string_view labels);
  // Or call both for each lesson in turn; the first spelling then stays.
  void KeepSpelling(std::string_view labels);
  // The labels in their final spelling and order, each once.
  std::string_view Spelling(std::string_view labels);

  // `record` is from a LessonMaker, and `corrects` is as in LessonOptions.
  absl::StatusOr<Decision> Learn(const Record& record, bool corrects);
  // A copy comes from another model. It is stored even if it changes nothing,
  // so that it is recognised when it comes again.
  absl::StatusOr<Decision> Copy(const Record& record);
  // For a copy whose label this model leaves out. Its document stops counting,
  // unless a person has labelled it since.
  absl::StatusOr<Decision> CopyLeftOut(const Lesson& lesson);

  // Forgets the document that `lesson` was made from.
  Decision Forget(const Lesson& lesson, bool or_without_id);

  // Removes the selected lessons.
  absl::Status Undo(const Selector& selector, Report* report);

  // Call last.
  absl::Status Finish();

 private:
  struct Version {
    std::string_view labels;
    uint64_t weight;
    bool automatic;
    bool shared;           // It, or its other half, counts for everyone.
    bool has_row = false;  // As a user's report has.
    uint64_t content = 0;
    int64_t time = 0;
  };

  std::optional<Version> Current(uint64_t document) const;
  absl::StatusOr<Decision> AddVersion(const Lesson& lesson,
                                      const Record& record, bool always_stored);
  absl::StatusOr<Decision> LeaveOut(const Lesson& lesson);
  std::vector<uint32_t> CopiesOf(const Lesson& lesson) const;
  absl::StatusOr<Decision> Correct(Lesson lesson);
  absl::StatusOr<Decision> AddReport(Lesson lesson);
  bool Remove(const Ledger::Entry& entry);
  Decision ForgetReports(const Lesson& lesson, bool of_all);
  bool RemoveUnlabelled(uint64_t content);
  const Ledger::Entry* LatestWithContent(uint64_t content, bool without_id);

  const State& state_;
  const Ledger& ledger_;
  Spool* const spool_;
  std::vector<Record>* const records_;
  LabelSpellings labels_;
  absl::node_hash_map<std::string, std::string> spellings_;
  Allowance allowance_;

  // What the requests so far will do.
  absl::flat_hash_map<uint64_t, Version> learned_;  // By document.
  double weight_ = 0;                               // In lessons.
  absl::flat_hash_set<uint64_t> forgotten_;         // Documents.
  // The documents and uids of the lessons that go one by one.
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> removed_;
  // How many entries LatestWithContent() has passed, by its arguments.
  absl::flat_hash_map<std::pair<uint64_t, bool>, size_t> searched_;
  std::vector<Removal> removals_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_PLANNER_H_
