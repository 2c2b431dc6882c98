#include "classifier/writer.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "store/spool.h"
#include "util/status.h"

namespace tamis {
namespace {

struct Fullness {
  uint64_t retired = 0;
  bool over_limit = false;
  bool needs_rewrite = false;
};

Fullness Measure(const Store& store) {
  const Store::View view = store.Read();
  if (view.state == nullptr) return {};
  return {view.state->retired(), view.state->IsOverLimit(),
          view.state->IsRewriteUrgent()};
}

// Live lessons teach a new label poorly beside labels that have been fitted. So
// a batch that brings one counts this many times towards a replay.
constexpr uint64_t kNewLabelWeight = 32;

bool BringsNewLabel(const Ledger& ledger, const std::vector<Record>& records) {
  absl::flat_hash_set<std::string_view> known;
  for (const Ledger::Label& label : ledger.labels()) {
    if (label.counted > 0) known.insert(label.name);
  }
  return std::ranges::any_of(records, [&](const Record& record) {
    return record.type() == RecordType::kLesson &&
           !known.contains(Lesson::From(record).label);
  });
}

// How a change should go into a new base, unless it is small enough for events.
std::optional<Rewrite> RewriteFor(const Ledger& ledger,
                                  const std::vector<Record>& records) {
  uint64_t lessons = 0;
  uint64_t bytes = 0;
  uint64_t added = 0;
  // Taking back a live lesson leaves nothing for a replay to put right.
  uint64_t unfitted = 0;
  for (const Record& record : records) {
    if (record.type() == RecordType::kLesson) {
      ++lessons;
      bytes += record.bytes().size();
      added += Lesson::From(record).is(Lesson::kPersonal) ? 0 : 1;
    } else if (record.type() == RecordType::kForget) {
      for (const Removal& removal : RemovalsIn(record)) {
        const Ledger::Entry& entry = ledger.entries()[ledger.Find(removal)];
        ++lessons;
        bytes += entry.bytes;
        unfitted += entry.trace.fitted() ? 1 : 0;
      }
    }
  }
  const uint64_t shared = added + unfitted;
  const uint64_t others = ledger.pool(false).lessons - unfitted;
  if (Model::IsBulk(shared, others) ||
      (Model::IsBulk(added, others / kNewLabelWeight) &&
       BringsNewLabel(ledger, records))) {
    return Rewrite::kReplay;
  }
  if (lessons <= 1 || bytes <= kMaxEventBytes) return std::nullopt;
  return shared > 0 ? Rewrite::kReplay : Rewrite::kCompact;
}

absl::Status RetireOverflow(Store* store) {
  Spool spool;
  return store->Append([&](const State& state,
                           std::vector<Record>* records) -> absl::Status {
    return spool.AddRemovals(RecordType::kRetire, state.Overflow(), records);
  });
}

}  // namespace

absl::StatusOr<uint64_t> Write(Store* store, const Store::Plan& plan,
                               WriteMode mode) {
  const uint64_t retired = Measure(*store).retired;
  std::optional<Rewrite> rewrite;
  if (mode == WriteMode::kReplay) {
    rewrite = Rewrite::kReplay;
  } else if (mode != WriteMode::kEvents) {
    std::vector<Record> records;
    TAMIS_RETURN_IF_ERROR(store->Consult(
        [&](const State& state, std::vector<Record>* planned) -> absl::Status {
          TAMIS_RETURN_IF_ERROR(plan(state, planned));
          rewrite = RewriteFor(state.ledger(), *planned);
          return absl::OkStatus();
        },
        &records));
    if (mode == WriteMode::kDryRun) return 0;
  }
  TAMIS_RETURN_IF_ERROR(rewrite ? store->Rebase(plan, *rewrite)
                                : store->Append(plan));
  // The change is stored, so a failure from here on is not its failure. The
  // next write tries again.
  Fullness fullness = Measure(*store);
  while (fullness.over_limit && RetireOverflow(store).ok()) {
    fullness = Measure(*store);
  }
  // Lessons can come faster than the background clears up after them.
  if (fullness.needs_rewrite) store->Maintain({}).IgnoreError();
  return fullness.retired - std::min(retired, fullness.retired);
}

}  // namespace tamis
