#ifndef TAMIS_STORE_REPLAY_H_
#define TAMIS_STORE_REPLAY_H_

#include <memory>
#include <span>
#include <stop_token>

#include "absl/status/statusor.h"
#include "store/state.h"

namespace tamis {

// A new state of this format and recipe, fitted afresh to the lessons of `from`
// with the records in `added` applied. Removed lessons have no part in it, and
// those that do not fit the limits retire.
absl::StatusOr<std::unique_ptr<State>> Replayed(
    const State& from, std::span<const Record> added = {},
    const std::stop_token& stop = {});

}  // namespace tamis

#endif  // TAMIS_STORE_REPLAY_H_
