#include "store/budget.h"

#include <algorithm>

#include "model/footprint.h"
#include "store/retirement.h"
#include "store/schedule.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// A replay holds the old model, a copy and the new one. So that a process stays
// within twice its limit, the model's tables count this many times, and each
// lesson this many bytes, for its entries in the ledgers.
constexpr uint64_t kTableFactor = 2;
constexpr uint64_t kMemoryPerLesson = 400;
constexpr uint64_t kSlackBytes = uint64_t{4} << 20;
// A replay may spend this part of the limit on speed.
constexpr uint64_t kSparePart = 8;

// Lessons retire this part at a time, so that it is rare.
constexpr uint64_t kRetirementPart = 64;

// The base record has a trace for each lesson, and a size of 32 bits.
constexpr uint64_t kMaxLessons = 80'000'000;
static_assert(kMaxLessons * 5 / 4 * sizeof(Trace) < 4'000'000'000);

constexpr uint64_t kMinIntake = 50000;

// From this many rows on, a part of a table is like the whole.
constexpr uint64_t kLargeTable = 10000;

// What some lessons take, or may take.
struct Amounts {
  bool Exceeds(const Amounts& limits) const {
    return memory > limits.memory || disk > limits.disk ||
           lessons > limits.lessons;
  }

  uint64_t memory = 0, disk = 0, lessons = 0;
};

Amounts UseOf(const State& state, bool personal) {
  const Ledger::Pool& pool = state.ledger().pool(personal);
  const Model& model = state.model();
  const TableSize tables = personal ? model.PersonalSize() : model.SharedSize();
  return {kTableFactor * tables.needed + kMemoryPerLesson * pool.lessons,
          pool.bytes, pool.lessons};
}

// Personal lessons may fill what the shared ones leave of a limit. In a
// per-user model they always have a quarter more, so that no user can push out
// shared lessons. Reports are small, and each is worth more than its shared
// half, so they get up to half of the limit first.
Amounts LimitsOf(const ModelOptions& options, bool personal,
                 const Amounts& other) {
  const auto allowed = [&](uint64_t limit, uint64_t taken) {
    if (!personal && options.per_user) return limit;
    return std::max(limit - std::min(limit, taken),
                    limit / (options.per_user ? 4 : 2));
  };
  return {allowed(options.max_memory, other.memory),
          allowed(options.max_disk, other.disk),
          allowed(kMaxLessons, other.lessons)};
}

bool IsOver(const State& state, bool personal) {
  return UseOf(state, personal)
      .Exceeds(LimitsOf(state.options(), personal, UseOf(state, !personal)));
}

// Adds up what documents will take once they are fitted.
class Forecast {
 public:
  Forecast(const State& state, uint64_t memory_limit)
      : ledger_(state.ledger()),
        footprint_(state.options(), ledger_.labels().size(),
                   memory_limit / kTableFactor) {}

  // No more than this is taken by all the lessons of a pool.
  Amounts AtMost(const Ledger::Pool& pool) const {
    return {kTableFactor * footprint_.AtMost(pool.counted_bytes) +
                kMemoryPerLesson * pool.lessons,
            pool.bytes, pool.lessons};
  }

  // Adds the document of a current entry, with all its versions.
  const Amounts& Add(const Ledger::Entry& entry) {
    if (entry.counted()) {
      footprint_.Add(Lesson::From(entry.record).ToSample(nullptr));
    }
    versions_.clear();
    ledger_.AppendVersions(entry.document, &versions_);
    for (const Removal& version : versions_) {
      sum_.disk += ledger_.entries()[ledger_.Find(version)].bytes;
    }
    sum_.lessons += versions_.size();
    sum_.memory =
        kTableFactor * footprint_.bytes() + kMemoryPerLesson * sum_.lessons;
    return sum_;
  }

 private:
  const Ledger& ledger_;
  Footprint footprint_;
  std::vector<Removal> versions_;
  Amounts sum_;
};

Amounts ForecastOfAll(const State& state, bool personal) {
  Forecast forecast(state, state.options().max_memory);
  Amounts sum;
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    if (entry.current() && entry.personal() == personal)
      sum = forecast.Add(entry);
  }
  return sum;
}

// Rows share their categories, so a random part of a table takes more than its
// share. This is twice what such a part makes the whole seem to take.
Amounts AmpleForTable(const State& state) {
  constexpr uint64_t kPart = 16;
  Forecast forecast(state, state.options().max_memory);
  const Ledger::Pool& pool = state.ledger().pool(false);
  uint64_t memory = 0;
  uint64_t place = 0;
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    if (entry.counted() && (Mix(0, ++place) >> 32) % kPart == 0) {
      memory = forecast.Add(entry).memory;
    }
  }
  return {2 * kPart * memory, pool.bytes, pool.lessons};
}

}  // namespace

uint64_t MemoryBytes(const State& state) {
  return UseOf(state, false).memory + UseOf(state, true).memory;
}

absl::Status CheckFits(const Lesson& lesson, const ModelOptions& options) {
  const uint64_t tables =
      2 * FeatureBytes(1, 1) * lesson.features.vector.keys.size();
  const bool memory =
      kTableFactor * tables + kMemoryPerLesson > options.max_memory;
  if (!memory && lesson.RecordBytes() + kMaxNameBytes <= options.max_disk) {
    return absl::OkStatus();
  }
  const char* const limit = memory ? "max-memory" : "max-disk";
  return WithRemedy(
      limit, OverLimit("the document alone is more than the model's {} allows",
                       limit));
}

bool IsBloated(const State& state) {
  const Model& model = state.model();
  return model.SharedSize().allocated + model.PersonalSize().allocated >
         kSlackBytes + state.options().max_memory / 4 * 3;
}

// A model of an earlier format counted its memory differently, which must not
// cost it any lessons before its limit has been raised.
bool IsOverLimit(const State& state) {
  return state.following() && state.format_version() == kFormatVersion &&
         (IsOver(state, false) || IsOver(state, true));
}

std::vector<Removal> Overflow(const State& state) {
  if (!IsOverLimit(state)) return {};
  const bool personal = !IsOver(state, false);
  const Ledger& ledger = state.ledger();
  const Ledger::Pool& pool = ledger.pool(personal);
  // Personal lessons differ too much in size to go by their number.
  const uint64_t most = std::min(
      personal ? pool.bytes / kRetirementPart : UINT64_MAX, kMaxEventBytes);
  std::vector<Removal> removals;
  uint64_t bytes = 0;
  for (const uint32_t i :
       RetirementOrder(ledger, personal, pool.counted / kRetirementPart + 1)) {
    ledger.AppendVersions(ledger.entries()[i].document, &removals);
    if ((bytes += ledger.entries()[i].bytes) > most) break;
  }
  return removals;
}

std::vector<Removal> Unaffordable(const State& state, bool personal) {
  const Ledger& ledger = state.ledger();
  if (ledger.pool(personal).lessons == 0) return {};
  const ModelOptions& options = state.options();
  // Most models are far from their limits, and need no look at their features.
  const Forecast bound(state, options.max_memory);
  if (!bound.AtMost(ledger.pool(personal))
           .Exceeds(LimitsOf(options, personal,
                             personal ? bound.AtMost(ledger.pool(false))
                                      : UseOf(state, true)))) {
    return {};
  }
  const Amounts limits =
      LimitsOf(options, personal,
               personal ? ForecastOfAll(state, false) : UseOf(state, true));
  if (options.kind == Kind::kTable &&
      ledger.pool(false).counted > kLargeTable &&
      !AmpleForTable(state).Exceeds(limits)) {
    return {};
  }
  Forecast forecast(state, limits.memory);

  // If any must go, a few more do, or the next lesson would retire some again.
  const auto less = [](uint64_t limit) {
    return limit - limit / kRetirementPart;
  };
  const Amounts ample = {less(limits.memory), less(limits.disk),
                         less(limits.lessons)};
  const std::vector<uint32_t> order = RetirementOrder(ledger, personal);
  size_t retiring = order.size();
  for (size_t left = order.size(); left-- > 0;) {
    const Amounts& sum = forecast.Add(ledger.entries()[order[left]]);
    if (!sum.Exceeds(ample)) retiring = left;
    if (!sum.Exceeds(limits)) continue;
    std::vector<Removal> removals;
    for (const uint32_t i : std::span(order).first(retiring)) {
      ledger.AppendVersions(ledger.entries()[i].document, &removals);
    }
    return removals;
  }
  return {};
}

uint64_t MemoryForAll(const State& state) {
  const uint64_t bytes =
      ForecastOfAll(state, false).memory + ForecastOfAll(state, true).memory;
  return bytes + bytes / 8;  // The forecast is from a sample.
}

size_t MaxIntake(const ModelOptions& options) {
  return std::max(options.max_memory / kMemoryPerLesson, kMinIntake);
}

uint64_t SpareBytes(const State& state) {
  const uint64_t limit = state.options().max_memory;
  return (limit - std::min(limit, MemoryBytes(state))) / kSparePart;
}

}  // namespace tamis
