#include "classifier/writer.h"

#include <algorithm>

#include "store/budget.h"
#include "store/schedule.h"
#include "store/spool.h"
#include "util/status.h"

namespace tamis {
namespace {

// The answer to a question about the store's state, or nothing if it has none.
template <typename Question>
auto Ask(const Store& store, Question question) {
  const Store::View view = store.Read();
  using Answer = decltype(question(*view.state));
  return view.state == nullptr ? Answer() : question(*view.state);
}

absl::Status RetireOverflow(Store* store) {
  Spool spool;
  return store->Append(
      [&](const State& state, std::vector<Record>* records) -> absl::Status {
        return spool.AddRemovals(RecordType::kRetire, Overflow(state), records);
      });
}

}  // namespace

absl::StatusOr<uint64_t> Write(Store* store, const Store::Plan& plan,
                               const WriteOptions& options) {
  const auto retired = [](const State& state) { return state.retired(); };
  const uint64_t retired_before = Ask(*store, retired);
  const Store::Plan unless_stopped =
      [&](const State& state, std::vector<Record>* records) -> absl::Status {
    TAMIS_RETURN_IF_ERROR(plan(state, records));
    return options.stop.stop_requested()
               ? absl::CancelledError("the change was stopped")
               : absl::OkStatus();
  };
  const auto is_bulk = [&](const State& state) {
    return WhenToReplay(state, {.added = options.sure_to_add}) == Replay::kNow;
  };
  bool replay =
      options.replay || (options.sure_to_add > 0 && Ask(*store, is_bulk));
  if (options.dry_run || (options.bulk && !replay)) {
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(store->Consult(
        [&](const State& state, std::vector<Record>* planned) -> absl::Status {
          TAMIS_RETURN_IF_ERROR(unless_stopped(state, planned));
          replay =
              WhenToReplay(state, ChangeSize::Of(*planned, state.ledger())) ==
              Replay::kNow;
          return absl::OkStatus();
        },
        &records));
    if (options.dry_run) return 0;
  }
  TAMIS_RETURN_IF_ERROR(replay ? store->Rebase(unless_stopped, options.stop)
                               : store->Append(unless_stopped));
  // The change is stored, so a failure from here on is not its failure. The
  // next write tries again.
  while (Ask(*store, IsOverLimit) && RetireOverflow(store).ok()) {
  }
  const uint64_t retired_after = Ask(*store, retired);
  // Lessons can come faster than the background clears up after them.
  if (Ask(*store, [](const State& state) {
        return WhenToReplay(state) == Replay::kNow;
      })) {
    store->Maintain({}).IgnoreError();
  }
  return std::max({retired_before, retired_after, Ask(*store, retired)}) -
         retired_before;
}

}  // namespace tamis
