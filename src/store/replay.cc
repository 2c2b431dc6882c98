#include "store/replay.h"

#include <algorithm>

#include "store/budget.h"
#include "util/status.h"

namespace tamis {
namespace {

absl::Status RetireUnaffordable(State* state) {
  for (const bool personal : {false, true}) {
    TAMIS_RETURN_IF_ERROR(state->Retire(Unaffordable(*state, personal)));
  }
  state->DropRemoved();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<State>> Replayed(const State& from,
                                                std::span<const Record> added,
                                                const std::stop_token& stop) {
  for (const Ledger::Entry& entry : from.ledger().entries()) {
    if (!entry.gone()) TAMIS_RETURN_IF_ERROR(Verify(entry));
  }
  std::unique_ptr<State> state = from.WithoutBase();
  // Earlier formats counted memory differently, which must not cost a lesson.
  if (from.format_version() < kFormatVersion) {
    state->RaiseMemoryLimit(MemoryForAll(*state));
  }
  // Even the ledger may not fit the memory, if it has all of them at once.
  do {
    const auto some =
        added.first(std::min(added.size(), MaxIntake(state->options())));
    added = added.subspan(some.size());
    state->Reserve(some.size());
    for (const Record& record : some)
      TAMIS_RETURN_IF_ERROR(state->Apply(record));
    TAMIS_RETURN_IF_ERROR(RetireUnaffordable(state.get()));
  } while (!added.empty() && !stop.stop_requested());
  if (!stop.stop_requested()) {
    TAMIS_RETURN_IF_ERROR(state->Fit({SpareBytes(*state), stop}));
  }
  if (stop.stop_requested())
    return absl::CancelledError("the replay was stopped");
  return state;
}

}  // namespace tamis
