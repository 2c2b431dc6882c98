#include "classifier/writer.h"

#include <algorithm>

#include "store/spool.h"
#include "util/status.h"

namespace tamis {
namespace {

// More than this would keep other writers and every reader of the log waiting.
constexpr uint64_t kMaxEventBytes = uint64_t{4} << 20;

struct Fullness {
  uint64_t retired = 0;
  bool over_limit = false;
};

Fullness Measure(const Store& store) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return {};
  return {view.state->retired(), view.state->IsOverLimit()};
}

bool IsBulk(const State& state, const std::vector<Record>& records) {
  uint64_t lessons = 0;
  uint64_t shared = 0;
  uint64_t bytes = 0;
  for (const Record& record : records) {
    bytes += record.bytes().size();
    if (record.type() != RecordType::kLesson) continue;
    ++lessons;
    shared += Lesson::From(record).is(Lesson::kPersonal) ? 0 : 1;
  }
  return Schedule::IsBulk(state.ledger(), shared) ||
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
          bulk = IsBulk(state, *planned);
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
