#ifndef TAMIS_CLASSIFIER_ALLOWANCE_H_
#define TAMIS_CLASSIFIER_ALLOWANCE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "store/ledger.h"

namespace tamis {

// Decides which of the reports that the shared model contradicts are shared all
// the same. Those are how a filter learns of its mistakes, but also how one
// user could turn it against the others. So each user has a few for each label
// in a week, and more only where other users agree.
class Allowance {
 public:
  // `ledger` must outlive it.
  explicit Allowance(const Ledger* ledger) : ledger_(*ledger) {}

  // Whether a contested report may be shared. It counts towards later answers.
  // REQUIRES: the report has a signature, and its label its final spelling.
  bool Admit(const Lesson& report);

 private:
  // Calls visit(report) for the recent contested reports with a key, the latest
  // first, until it returns false.
  template <typename Visit>
  void ForEachRecent(uint64_t key, int64_t now, bool only_shared,
                     Visit visit) const;

  const Ledger& ledger_;
  // The users of those that have been admitted here, by their first key.
  absl::flat_hash_map<uint64_t, std::vector<std::string>> admitted_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_ALLOWANCE_H_
