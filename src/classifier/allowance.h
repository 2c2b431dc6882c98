#ifndef TAMIS_CLASSIFIER_ALLOWANCE_H_
#define TAMIS_CLASSIFIER_ALLOWANCE_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "mail/user.h"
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

  // REQUIRES for both: the report has a signature, and its label its final
  // spelling.

  // Whether its user has lately junked this sender against the shared model.
  // A few such lessons would junk a little-known newsletter for everyone, so
  // only the first is within the allowance.
  bool JunksAgain(const Lesson& report) const;

  // Whether a contested report may be shared. It counts towards later answers.
  bool Admit(const Lesson& report);

 private:
  // Counts, up to `most`, the recent contested reports that have a key, are of
  // the same user as `report`, and are in the ledger or have been admitted.
  size_t CountOwn(const Lesson& report, uint64_t key, size_t most) const;
  bool OthersAgree(const Lesson& report) const;

  // Calls visit(report) for the recent contested reports with a key, the latest
  // first, until it returns false.
  template <typename Visit>
  void ForEachRecent(uint64_t key, int64_t now, Visit visit) const;

  const Ledger& ledger_;
  // The users of those that have been admitted here, by their ContestKeys.
  absl::flat_hash_map<uint64_t, std::vector<MailUser>> admitted_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_ALLOWANCE_H_
