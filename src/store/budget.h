// What a model may take of memory and disk, and which lessons must retire to
// keep it so. model/footprint.h has the sizes of the tables.

#ifndef TAMIS_STORE_BUDGET_H_
#define TAMIS_STORE_BUDGET_H_

#include <cstdint>
#include <vector>

#include "store/state.h"

namespace tamis {

// What counts towards the limit on memory.
uint64_t MemoryBytes(const State& state);

// Fails if a lesson alone is past a limit. All others would retire for it, in
// vain.
absl::Status CheckFits(const Lesson& lesson, const ModelOptions& options);

// Whether the tables hold so much more than the budget allows for that further
// changes must wait for a replay.
bool IsBloated(const State& state);

bool IsOverLimit(const State& state);
// The next few lessons to retire, while the model is over a limit.
std::vector<Removal> Overflow(const State& state);

// The rest are for a state that is yet to be fitted.

// The shared or the personal lessons that must retire, so that a fit of the
// others keeps the limits. Ask for the shared ones first.
std::vector<Removal> Unaffordable(const State& state, bool personal);
// A limit on memory under which none of them would.
uint64_t MemoryForAll(const State& state);
// So many lessons can be entered in the ledger before asking again.
size_t MaxIntake(const ModelOptions& options);
// As in FitOptions.
uint64_t SpareBytes(const State& state);

}  // namespace tamis

#endif  // TAMIS_STORE_BUDGET_H_
