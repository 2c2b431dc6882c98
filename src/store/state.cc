#include "store/state.h"

#include <algorithm>

#include "model/vocabulary.h"
#include "tamis/settings.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// Lessons retire this share at a time, so that it is rare.
constexpr double kRetirementStep = 1.0 / 64;

// A replay that finds too little room tries again with at least this share.
constexpr double kLeastKept = 0.5;

// Personal lessons may fill what the shared ones leave of a limit, and always
// this part of it. So neither can push out the other.
constexpr uint64_t kPersonalPart = 4;

// The base record has a trace for each lesson, and a size of 32 bits.
constexpr uint64_t kMaxLessons = 80'000'000;
static_assert(kMaxLessons * 5 / 4 * sizeof(Trace) < 4'000'000'000);

// A replay holds the old model, a copy and the new one. So that a process stays
// within twice its limit, the model's tables count this many times, and each
// lesson this many bytes, for its entries in the ledgers.
constexpr uint64_t kTableFactor = 2;
constexpr uint64_t kMemoryPerLesson = 400;
constexpr uint64_t kSpareBytes = uint64_t{4} << 20;

// A replay takes in at least this many records before it retires any.
constexpr uint64_t kMinIntake = 50000;

// Lessons that no longer count leave rows behind. The state is compacted when
// they come to this part of those that count.
constexpr uint64_t kWastePart = 4;
constexpr uint64_t kMinWastedBytes = uint64_t{64} << 10;

// The share of a pool that must go for it to keep a limit.
double ExcessOver(uint64_t limit, bool personal, uint64_t shared_use,
                  uint64_t personal_use) {
  if (personal) {
    limit =
        std::max(limit - std::min(limit, shared_use), limit / kPersonalPart);
  }
  const uint64_t used = personal ? personal_use : shared_use;
  return used <= limit
             ? 0
             : 1 - static_cast<double>(limit) / static_cast<double>(used);
}

}  // namespace

absl::Status Verify(const Ledger::Entry& entry) {
  if (Record::Parse({entry.record.data(), entry.bytes})) {
    return absl::OkStatus();
  }
  return Damaged("a lesson does not match its checksum");
}

State::State(const ModelOptions& options)
    : options_(options),
      options_hash_(Hash(FormatOptions(options))),
      model_(std::make_unique<Model>(options)) {}

absl::Status State::Apply(const Record& record) {
  switch (record.type()) {
    case RecordType::kOptions:
      return SetOptions(record.payload());
    case RecordType::kBase:
    case RecordType::kFormat1Base:
      return ApplyBase(record);
    case RecordType::kForget:
    case RecordType::kRetire:
      return Remove(record);
    case RecordType::kPosition:
      position_ = Decoder(record.payload()).Get<Position>();
      replay_requested_ |= position_.replay == Position::kReplayNow;
      if (position_.replay == Position::kReplayNext) AwaitReplay();
      return absl::OkStatus();
    case RecordType::kLesson:
      break;
  }
  if (!Lesson::IsWellFormed(record)) return Damaged("a lesson is malformed");
  const Ledger::Swap swap = ledger_.Add(record);
  if (ledger_.labels().size() > kMaxLabelNumbers) {
    return Damaged("it has too many labels");
  }
  return Follow(swap);
}

absl::Status State::SetOptions(std::string_view text) {
  TAMIS_ASSIGN_OR_RETURN(ModelOptions options, ParseOptions(text));
  if (!ledger_.entries().empty()) {
    // Another writer's first lesson may have decided the profile meanwhile.
    if (!CheckSameModel(options_, options).ok()) return absl::OkStatus();
    options.profile = options_.profile;
  } else {
    model_ = std::make_unique<Model>(options);
  }
  options_ = std::move(options);
  options_hash_ = Hash(FormatOptions(options_));
  return absl::OkStatus();
}

absl::Status State::Remove(const Record& record) {
  if (record.type() == RecordType::kRetire) return Retire(RemovalsIn(record));
  for (const Removal& removal : RemovalsIn(record)) {
    TAMIS_RETURN_IF_ERROR(Follow(ledger_.Remove(removal)));
  }
  return absl::OkStatus();
}

absl::Status State::Retire(std::span<const Removal> removals) {
  const uint64_t counted = ledger_.all().counted;
  for (const Removal& removal : removals) {
    TAMIS_RETURN_IF_ERROR(Follow(ledger_.Remove(removal)));
  }
  retired_ += counted - ledger_.all().counted;
  return absl::OkStatus();
}

Sample State::SampleOf(uint32_t entry) {
  const Lesson lesson = Lesson::From(ledger_.entry(entry).record);
  return {ledger_.labels()[ledger_.entry(entry).label].name,
          lesson.head.content, lesson.features, &ledger_.entry(entry).trace};
}

std::vector<Sample> State::CountedSamples() {
  constexpr uint32_t kLookAhead = 8;
  std::vector<Sample> samples;
  samples.reserve(ledger_.all().counted);
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    if (i + kLookAhead < ledger_.entries().size()) {
      const Ledger::Entry& later = ledger_.entry(i + kLookAhead);
      __builtin_prefetch(later.record.data());
      __builtin_prefetch(later.record.data() + 64);
      __builtin_prefetch(later.record.data() + later.bytes - 16);
    }
    if (ledger_.entry(i).counted()) samples.push_back(SampleOf(i));
  }
  return samples;
}

// Brings the model in line with a change in the ledger.
absl::Status State::Follow(const Ledger::Swap& swap) {
  if (!following_) return absl::OkStatus();
  if (swap.out != Ledger::kNone) {
    TAMIS_RETURN_IF_ERROR(Verify(ledger_.entry(swap.out)));
    model_->Subtract(SampleOf(swap.out));
    wasted_bytes_ += ledger_.entry(swap.out).bytes;
  }
  if (swap.in != Ledger::kNone) {
    TAMIS_RETURN_IF_ERROR(Verify(ledger_.entry(swap.in)));
    model_->Add(SampleOf(swap.in));
  }
  return absl::OkStatus();
}

void State::Prepare() {
  if (following_) model_->Prepare(options_, ledger_.History());
}

void State::AwaitReplay() {
  Prepare();
  following_ = false;
}

void State::MakeRoom(RwLock* readers) {
  ledger_.MakeRoom();
  model_->MakeRoom(readers);
}

std::string State::EncodeBase() const {
  std::string payload;
  Encoder out(&payload);
  out.Put(retired_);
  out.Put(position_.stream);
  out.Put(position_.serial);
  out.Put(uint64_t{format_version_});
  out.Put(ledger_.all().lessons);
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (!entry.gone()) out.Put(entry.trace);
  }
  model_->SaveFit(&out);
  return payload;
}

absl::Status State::ApplyBase(const Record& record) {
  if (std::exchange(has_base_, true)) return Damaged("it has two base records");
  following_ = true;
  Decoder in(record.payload());
  retired_ = in.Get<uint64_t>();
  position_.stream = in.Get<uint64_t>();
  position_.serial = in.Get<uint64_t>();
  if (record.type() == RecordType::kFormat1Base) {
    // The rest is of another learner, so the lessons are fitted afresh. That
    // one counted its memory differently, which must not cost any of them.
    format_version_ = 1;
    model_->Fit(CountedSamples(), UINT64_MAX, {});
    ModelOptions options = options_;
    options.max_memory = std::max(options.max_memory, MemoryBytes());
    options_hash_ = Hash(FormatOptions(options_ = options));
    return absl::OkStatus();
  }
  format_version_ = static_cast<uint32_t>(in.Get<uint64_t>());
  if (in.Count() != ledger_.entries().size()) {
    return Damaged("the base record does not match the lessons before it");
  }
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    ledger_.entry(i).trace = in.Get<Trace>();
  }
  const auto is_usable = [this](const Ledger::Entry& entry) {
    return model_->Accepts(entry.trace);
  };
  if (!model_->Restore(CountedSamples(), &in) ||
      !std::ranges::all_of(ledger_.entries(), is_usable)) {
    return Damaged("the base record is malformed");
  }
  return absl::OkStatus();
}

std::optional<Rewrite> State::DueRewrite() const {
  if (format_version_ < kFormatVersion || model_->NeedsReplay()) {
    return Rewrite::kReplay;
  }
  if (wasted_bytes_ >=
      std::max(kMinWastedBytes, ledger_.all().counted_bytes / kWastePart)) {
    return Rewrite::kCompact;
  }
  return std::nullopt;
}

bool State::IsRewriteUrgent() const {
  return model_->allocated_bytes() >
             kSpareBytes + options_.max_memory / 4 * 3 &&
         DueRewrite();
}

absl::StatusOr<std::unique_ptr<State>> State::Rewritten(
    Rewrite how, std::span<const Record> added,
    const std::stop_token& stop) const {
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (!entry.gone()) TAMIS_RETURN_IF_ERROR(Verify(entry));
  }
  TAMIS_ASSIGN_OR_RETURN(
      std::unique_ptr<State> state,
      how == Rewrite::kReplay ? Replayed(added, stop) : Compacted(added));
  state->Prepare();
  return state;
}

void State::AddKeptLessons(const Ledger& from) {
  ledger_.Reserve(from.all().lessons);
  for (const Ledger::Entry& entry : from.entries()) {
    if (!entry.gone()) ledger_.Add(entry.record);
  }
}

// Retires the lessons that are past a limit even without the model's tables,
// and drops the entries that are gone. REQUIRES: there is no base yet.
absl::Status State::ShedLessons() {
  for (const bool personal : {false, true}) {
    while (Excess(personal) > 0) {
      // By halves, since the oldest lessons may be the largest.
      TAMIS_RETURN_IF_ERROR(
          Retire(ledger_.NextToRetire(personal, Excess(personal) / 2)));
    }
  }
  if (ledger_.all().lessons < ledger_.entries().size()) {
    AddKeptLessons(std::exchange(ledger_, {}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<State>> State::Compacted(
    std::span<const Record> added) const {
  auto state = std::make_unique<State>(options_);
  state->AddKeptLessons(ledger_);
  Spool spool;
  TAMIS_RETURN_IF_ERROR(
      state->Apply(*spool.Add(RecordType::kBase, EncodeBase())));
  for (const Record& record : added) {
    TAMIS_RETURN_IF_ERROR(state->Apply(record));
    while (state->IsOverLimit()) {
      TAMIS_RETURN_IF_ERROR(state->Retire(state->Overflow()));
    }
  }
  return state;
}

absl::StatusOr<std::unique_ptr<State>> State::Replayed(
    std::span<const Record> added, const std::stop_token& stop) const {
  // Until it has a base, a state keeps only its ledger.
  auto state = std::make_unique<State>(options_);
  state->AddKeptLessons(ledger_);
  state->retired_ = retired_;
  // Even the ledger may not fit the memory, if it has all of them at once.
  const size_t most =
      std::max(options_.max_memory / kMemoryPerLesson, kMinIntake);
  while (!added.empty()) {
    const auto some = added.first(std::min(added.size(), most));
    added = added.subspan(some.size());
    state->ledger_.Reserve(some.size());
    for (const Record& record : some)
      TAMIS_RETURN_IF_ERROR(state->Apply(record));
    if (!added.empty()) TAMIS_RETURN_IF_ERROR(state->ShedLessons());
  }
  // Only counting tells how much memory the lessons need. When that is too
  // much, the share that did fit says how many to keep.
  while (true) {
    TAMIS_RETURN_IF_ERROR(state->ShedLessons());
    const uint64_t limit = state->options_.max_memory;
    // The tables are empty so far, and the lessons are within the limit.
    const double share = state->model_->Fit(
        state->CountedSamples(),
        (limit - state->MemoryBytes(false)) / kTableFactor, stop);
    if (stop.stop_requested()) {
      return absl::CancelledError("the replay was stopped");
    }
    if (share == 1) break;
    state->model_ = std::make_unique<Model>(state->options_);
    // Lessons that retire also leave more room for the tables.
    const double lessons = static_cast<double>(state->MemoryBytes(false)) /
                           static_cast<double>(limit);
    const double kept =
        std::max(share / (1 - lessons + share * lessons), kLeastKept);
    TAMIS_RETURN_IF_ERROR(state->Retire(state->ledger_.NextToRetire(
        /*personal=*/false, 1 - kept * (1 - kRetirementStep))));
  }
  state->has_base_ = state->following_ = true;
  state->position_ = {position_.stream, position_.serial};
  state->replay_requested_ = false;
  return state;
}

uint64_t State::MemoryBytes(bool personal) const {
  return kTableFactor *
             (personal ? model_->personal_bytes() : model_->shared_bytes()) +
         kMemoryPerLesson * ledger_.pool(personal).lessons;
}

uint64_t State::MemoryBytesOfLesson(size_t features) {
  return kTableFactor * 2 * MinMemoryBytes(features) + kMemoryPerLesson;
}

// The share of the shared or the personal lessons that is past the limits.
double State::Excess(bool personal) const {
  const Ledger::Pool& shared = ledger_.pool(false);
  const Ledger::Pool& own = ledger_.pool(true);
  return std::max(
      {ExcessOver(options_.max_disk, personal, shared.bytes, own.bytes),
       ExcessOver(kMaxLessons, personal, shared.lessons, own.lessons),
       ExcessOver(options_.max_memory, personal, MemoryBytes(false),
                  MemoryBytes(true))});
}

bool State::IsOverLimit() const {
  return following_ && Excess(false) + Excess(true) > 0;
}

std::vector<Removal> State::Overflow() const {
  if (!IsOverLimit()) return {};
  const bool personal = Excess(false) == 0;
  return ledger_.NextToRetire(
      personal, std::min(kRetirementStep,
                         kMaxEventBytes / static_cast<double>(
                                              ledger_.pool(personal).bytes)));
}

void State::Relocate(const std::function<Record(const Record&)>& copy) {
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    Ledger::Entry& entry = ledger_.entry(i);
    if (!entry.gone()) entry.record = copy(entry.record);
  }
}

void State::Save(const std::function<uint64_t(uint32_t)>& place,
                 const Parts<Encoder>& out) const {
  Encoder& changing = *out.changing;
  changing.PutString(FormatOptions(options_));
  changing.Put(uint64_t{format_version_});
  model_->Save(out);
  const std::vector<LabelHistory> history = ledger_.History();
  changing.Put(uint64_t{history.size()});
  for (const LabelHistory& label : history) {
    changing.PutString(label.name);
    changing.Put(label.recent);
    changing.Put(static_cast<uint64_t>(label.resumed));
  }
  if (!out.for_learning()) return;
  out.changing_rest->Put(retired_);
  out.changing_rest->Put(wasted_bytes_);
  out.changing_rest->Put(position_);
  ledger_.Save(place, out.changing_rest);
}

absl::Status State::Load(const std::function<Record(uint64_t)>& locate,
                         const Parts<Decoder>& in) {
  Decoder& changing = *in.changing;
  TAMIS_RETURN_IF_ERROR(SetOptions(changing.GetString()));
  format_version_ = static_cast<uint32_t>(changing.Get<uint64_t>());
  model_->Load(in);
  has_base_ = true;
  std::vector<LabelHistory> history;
  for (auto left = changing.Count(); changing.More(&left);) {
    history.push_back({changing.GetString(), changing.Get<uint64_t>(),
                       changing.Get<uint64_t>() != 0});
  }
  if (!changing.ok() || !in.fitted->ok()) return Damaged("it is cut short");
  model_->Prepare(options_, history);
  following_ = in.for_learning();
  if (!in.for_learning()) return absl::OkStatus();
  retired_ = in.changing_rest->Get<uint64_t>();
  wasted_bytes_ = in.changing_rest->Get<uint64_t>();
  position_ = in.changing_rest->Get<Position>();
  ledger_.Load(locate, in.changing_rest);
  return in.changing_rest->ok() ? absl::OkStatus() : Damaged("it is cut short");
}

}  // namespace tamis
