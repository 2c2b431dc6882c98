#include "classifier/writer.h"

#include <algorithm>

#include "store/spool.h"
#include "util/status.h"

namespace tamis {
namespace {

struct Fullness {
  uint64_t retired = 0;
  bool over_limit = false;
};

Fullness Measure(const Store& store) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return {};
  return {view.state->retired(), view.state->IsOverLimit()};
}

bool IsBulk(const Ledger& ledger, const std::vector<Record>& records) {
  uint64_t lessons = 0;
  uint64_t bytes = 0;
  uint64_t new_shared = 0;
  for (const Record& record : records) {
    if (record.type() == RecordType::kLesson) {
      ++lessons;
      bytes += record.bytes().size();
      new_shared += Lesson::From(record).is(Lesson::kPersonal) ? 0 : 1;
    } else if (record.type() == RecordType::kForget) {
      for (const Removal& removal : RemovalsIn(record)) {
        ++lessons;
        bytes += ledger.entries()[ledger.Find(removal)].bytes;
      }
    }
  }
  return Schedule::IsBulk(ledger, new_shared) ||
         (lessons > 1 && bytes > kMaxEventBytes);
}

absl::Status RetireOverflow(Store* store) {
  Spool spool;
  return store->Append(
      [&](const State& state, std::vector<Record>* records) -> absl::Status {
        const std::vector<Removal> overflow = state.Overflow();
        if (overflow.empty()) return absl::OkStatus();
        TAMIS_ASSIGN_OR_RETURN(
            records->emplace_back(),
            spool.Add(RecordType::kRetire, BytesOf(std::span(overflow))));
        return absl::OkStatus();
      });
}

}  // namespace

absl::StatusOr<uint64_t> Write(Store* store, const Store::Plan& plan,
                               WriteMode mode) {
  const uint64_t retired = Measure(*store).retired;
  if (mode != WriteMode::kEvents) {
    std::vector<Record> records;
    bool bulk = false;
    TAMIS_RETURN_IF_ERROR(store->Consult(
        [&](const State& state, std::vector<Record>* planned) -> absl::Status {
          TAMIS_RETURN_IF_ERROR(plan(state, planned));
          bulk = IsBulk(state.ledger(), *planned);
          return absl::OkStatus();
        },
        &records));
    if (mode == WriteMode::kDryRun) return 0;
    if (!bulk) mode = WriteMode::kEvents;
  }
  TAMIS_RETURN_IF_ERROR(mode == WriteMode::kBulk
                            ? store->Replay(plan, /*afresh=*/false)
                            : store->Append(plan));
  // The change is stored, so a failure from here on is not its failure. The
  // next write tries again.
  Fullness fullness = Measure(*store);
  while (fullness.over_limit && RetireOverflow(store).ok()) {
    fullness = Measure(*store);
  }
  return fullness.retired - std::min(retired, fullness.retired);
}

}  // namespace tamis
