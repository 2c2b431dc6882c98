#ifndef TAMIS_STORE_SCHEDULE_H_
#define TAMIS_STORE_SCHEDULE_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "store/ledger.h"
#include "util/coding.h"

namespace tamis {

// Says when a model should be replayed, and over which lessons.
//
// A replay *fits* the ledger's first entries as a set, and learns any others
// one by one. It is due each time a fixed share of the model has changed, so
// the total cost stays linear. When all the lessons that caused a replay are
// undone, so is the replay: the model returns to exactly what it was before
// them.
//
// Only shared lessons move the fitted part, so that personal ones never change
// the shared model. Those cause a replay that just *mixes* the personal layers.
class Schedule {
 public:
  // A layer with fewer lessons gains nothing from mixing.
  static constexpr uint64_t kMinMixedLessons = 32;

  // One replay, in entry numbers. If its cause is not fitted, it mixed the
  // layers just after that entry.
  struct Mark {
    uint32_t fitted;  // How many it fitted.
    uint32_t cause;   // The first of the lessons that caused it.
  };

  uint32_t fitted() const { return marks_.empty() ? 0 : marks_.back().fitted; }
  // The layers are mixed after this many entries, if that is more than
  // fitted().
  uint32_t mixed() const {
    return marks_.empty() ? 0 : std::max(fitted(), marks_.back().cause + 1);
  }

  // Reports that an entry was added (sign 1) or removed (sign -1).
  void Note(const Ledger& ledger, uint32_t entry, int sign);

  bool IsDue(const Ledger& ledger) const;

  // Learner::Pass::streak for `entry`, among the latest shared lessons that
  // have not been fitted. It is 0 for a personal one.
  int Streak(const Ledger& ledger, uint32_t entry) const;

  // Whether `count` shared lessons learned at once should go straight to a
  // replay.
  static bool IsBulk(const Ledger& ledger, uint64_t count);

  // The schedule after a replay of `ledger`, whose last `added` entries came
  // with it. A replay `afresh` fits everything and forgets earlier ones.
  Schedule Next(const Ledger& ledger, uint32_t added, bool afresh) const;

  // The same, for the ledger that is left when its gone entries are dropped.
  Schedule Compacted(const Ledger& ledger) const;

  void Save(Encoder* out) const;
  void Load(Decoder* in);
  // Takes up the entries that `ledger` has already.
  void Recount(const Ledger& ledger);

 private:
  bool IsUndone(const Ledger& ledger) const;
  bool HasChangedEnough(const Ledger& ledger) const;
  bool NeedsMixing(const Ledger& ledger) const;
  void Push(const Mark& mark);

  std::vector<Mark> marks_;
  uint64_t lost_ = 0;            // Fitted, shared entries that are gone.
  uint64_t waste_ = 0;           // Other entries that are gone.
  uint64_t unmixed_ = 0;         // Personal entries past mixed().
  std::vector<uint64_t> later_;  // Later shared entries, by label.
};

}  // namespace tamis

#endif  // TAMIS_STORE_SCHEDULE_H_
