// When a model is replayed, and when its snapshot is brought up to date.

#ifndef TAMIS_STORE_SCHEDULE_H_
#define TAMIS_STORE_SCHEDULE_H_

#include <cstdint>
#include <span>

#include "store/state.h"

namespace tamis {

// Adding or removing more bytes of lessons than this as events would keep other
// writers and every reader of the log waiting.
inline constexpr uint64_t kMaxEventBytes = uint64_t{4} << 20;

// What a change is about to do.
struct ChangeSize {
  // Measures the records. For the ledger's writer only.
  static ChangeSize Of(std::span<const Record> records, const Ledger& ledger);

  uint64_t lessons = 0, bytes = 0;  // Added or removed.
  uint64_t added = 0;               // Shared ones.
  uint64_t removed_fitted = 0;      // Shared ones that the last replay had.
  bool new_label = false;
};

enum class Replay {
  kNotYet,
  kDue,  // In the background, or when the command has done its work.
  kNow,  // With the change, or else before the next one.
};

// With a change, kNow says that it should not be stored as events. Without one,
// it says that memory is short.
Replay WhenToReplay(const State& state, const ChangeSize& change = {});

// Whether the records past the snapshot are worth saving an update for.
bool IsSnapshotDue(uint64_t unsaved_bytes, uint64_t update_bytes);

// Likewise, for a process that only scores and has applied some.
bool IsScoringSnapshotDue(int64_t seconds_since_last, int64_t its_bytes);

}  // namespace tamis

#endif  // TAMIS_STORE_SCHEDULE_H_
