#include "store/state.h"

#include <algorithm>
#include <map>

#include "tamis/settings.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// Lessons retire this share at a time, so that it is rare.
constexpr uint64_t kRetirementPeriod = 64;

// The base record has a trace for each lesson, and a size of 32 bits.
constexpr uint64_t kMaxLessons = 100'000'000;
static_assert(kMaxLessons * sizeof(Trace) < 4'000'000'000);

uint64_t RetirementStep(uint64_t lessons) {
  return lessons / kRetirementPeriod + 1;
}

// How many documents must go for `used` to shrink to `limit`, if all are alike.
uint64_t Excess(const Ledger& ledger, uint64_t used, uint64_t limit) {
  if (used <= limit) return 0;
  const double share =
      1 - static_cast<double>(limit) / static_cast<double>(used);
  return static_cast<uint64_t>(share * static_cast<double>(ledger.counted())) +
         1;
}

uint64_t DiskExcess(const Ledger& ledger, const ModelOptions& options) {
  return std::max(Excess(ledger, ledger.kept_bytes(), options.max_disk),
                  Excess(ledger, ledger.kept(), kMaxLessons));
}

// Returns how many documents retired.
uint64_t Retire(uint64_t count, Ledger* ledger) {
  const uint64_t before = ledger->counted();
  for (const Removal& removal : ledger->NextToRetire(count)) {
    ledger->Remove(removal);
  }
  return before - ledger->counted();
}

// An order by hash mixes the labels, and depends on nothing but the set.
// Personal lessons go last, since they correct the shared model.
uint64_t Rank(const Lesson& lesson) {
  return Hash(lesson.label, lesson.head.content) >> 1 |
         (lesson.is(Lesson::kPersonal) ? uint64_t{1} << 63 : 0);
}

// A replay takes lessons in no order that the hardware could foresee.
void Prefetch(const Ledger::Entry& entry) {
  constexpr uint32_t kLine = 64;
  constexpr uint32_t kMostBytes = 1024;
  for (uint32_t at = 0; at < std::min(entry.bytes, kMostBytes); at += kLine) {
    __builtin_prefetch(entry.record.data() + at);
  }
}

bool IsUsable(const Trace& trace, size_t labels) {
  return Calibrator::IsBin(trace.bin) &&
         std::ranges::all_of(trace.corrections, [labels](const auto& step) {
           return step.step == 0 ||
                  (step.rival < labels && step.section < kSections);
         });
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
      return ApplyBase(record.payload());
    case RecordType::kForget:
    case RecordType::kRetire:
      return Remove(record);
    case RecordType::kPosition:
      position_ = Decoder(record.payload()).Get<Position>();
      replay_requested_ |= position_.replay != 0;
      return absl::OkStatus();
    case RecordType::kLesson:
      break;
  }
  if (!Lesson::IsWellFormed(record)) return Damaged("a lesson is malformed");
  const auto next = static_cast<uint32_t>(ledger_.entries().size());
  const Ledger::Swap swap = ledger_.Add(record);
  if (ledger_.entries().size() > next) schedule_.Note(ledger_, next, 1);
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
  const uint64_t counted = ledger_.counted();
  for (const Removal& removal : RemovalsIn(record)) {
    const uint32_t entry = ledger_.Find(removal);
    if (entry == Ledger::kNone) continue;
    schedule_.Note(ledger_, entry, -1);
    TAMIS_RETURN_IF_ERROR(Follow(ledger_.Remove(removal)));
  }
  if (record.type() == RecordType::kRetire) {
    retired_ += counted - ledger_.counted();
  }
  return absl::OkStatus();
}

Model::Pupil State::PupilOf(uint32_t entry) {
  const Lesson lesson = Lesson::From(ledger_.entry(entry).record);
  return {lesson.label, lesson.features, &ledger_.entry(entry).trace};
}

// Brings the model in line with a change in the ledger.
absl::Status State::Follow(const Ledger::Swap& swap) {
  if (!has_base_) return absl::OkStatus();
  if (swap.out != Ledger::kNone) {
    TAMIS_RETURN_IF_ERROR(Verify(ledger_.entry(swap.out)));
    model_->Apply(PupilOf(swap.out), -1);
  }
  if (swap.in != Ledger::kNone) {
    TAMIS_RETURN_IF_ERROR(Verify(ledger_.entry(swap.in)));
    const Model::Pupil pupil = PupilOf(swap.in);
    // A lesson that counts again does exactly what it did before.
    if (pupil.trace->studied != 0) {
      model_->Apply(pupil, 1);
    } else {
      model_->Learn(pupil, schedule_.Streak(ledger_, swap.in));
    }
  }
  return absl::OkStatus();
}

void State::Prepare() {
  model_->Prepare();
  judge_.Prepare(
      *model_, options_,
      {ledger_.OneSidedLabel(), ledger_.entries().size() - schedule_.fitted(),
       ledger_.automatic()});
}

std::string State::EncodeBase() const {
  std::string payload;
  Encoder out(&payload);
  out.Put(retired_);
  out.Put(position_.stream);
  out.Put(position_.serial);
  schedule_.Compacted(ledger_).Save(&out);
  out.Put(uint64_t{model_->labels().size()});
  for (const std::string& label : model_->labels()) out.PutString(label);
  out.Put(ledger_.kept());
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (!entry.gone()) out.Put(entry.trace);
  }
  return payload;
}

absl::Status State::ApplyBase(std::string_view payload) {
  Decoder in(payload);
  retired_ = in.Get<uint64_t>();
  position_.stream = in.Get<uint64_t>();
  position_.serial = in.Get<uint64_t>();
  schedule_.Load(&in);
  for (auto left = in.Count(); in.More(&left);) {
    model_->AddLabel(in.GetString());
  }
  const size_t labels = model_->labels().size();
  if (has_base_ || in.Count() != ledger_.entries().size()) {
    return Damaged("the base record does not match the lessons before it");
  }
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    Ledger::Entry& entry = ledger_.entry(i);
    entry.trace = in.Get<Trace>();
    if (!in.ok() || !IsUsable(entry.trace, labels)) {
      return Damaged("the base record is malformed");
    }
    if (entry.counted()) model_->Apply(PupilOf(i), 1);
  }
  schedule_.Recount(ledger_);
  has_base_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<State>> State::Replay(
    std::span<const Record> added, bool afresh,
    const std::stop_token& stop) const {
  State plan(options_);  // Without a base, it keeps only a ledger.
  plan.ledger_ = ledger_;
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (!entry.gone()) TAMIS_RETURN_IF_ERROR(Verify(entry));
  }
  for (const Record& record : added) TAMIS_RETURN_IF_ERROR(plan.Apply(record));
  Ledger& lessons = plan.ledger_;
  const Schedule schedule =
      schedule_.Next(lessons,
                     static_cast<uint32_t>(lessons.entries().size() -
                                           ledger_.entries().size()),
                     afresh);

  uint64_t retired = retired_ + plan.retired_;
  while (const uint64_t excess = DiskExcess(lessons, plan.options_)) {
    // By halves, since the oldest lessons may be the largest.
    retired += Retire((excess + 1) / 2, &lessons);
  }
  // Only counting tells how many cells the lessons need. When they are too
  // many, the number that did fit says how many lessons to keep.
  while (true) {
    auto state = std::make_unique<State>(plan.options_);
    state->schedule_ = schedule.Compacted(lessons);
    TAMIS_ASSIGN_OR_RETURN(const uint64_t excess,
                           state->FitFrom(lessons, stop));
    if (excess == 0) {
      state->retired_ = retired;
      state->position_ = {position_.stream, position_.serial};
      state->Prepare();
      return state;
    }
    const uint64_t left =
        lessons.counted() - std::min(excess, lessons.counted());
    retired += Retire(excess + RetirementStep(left), &lessons);
  }
}

// Learns the kept entries of `lessons`. Returns 0, or about how many of them
// are too many for the model's memory.
absl::StatusOr<uint64_t> State::FitFrom(const Ledger& lessons,
                                        const std::stop_token& stop) {
  std::vector<Record> later;
  for (const Ledger::Entry& entry : lessons.entries()) {
    if (entry.gone()) continue;
    if (ledger_.entries().size() < schedule_.fitted()) {
      ledger_.Add(entry.record);
    } else {
      later.push_back(entry.record);
    }
  }

  std::vector<std::pair<uint64_t, uint32_t>> order;
  uint64_t features = 0;
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    if (!ledger_.entry(i).counted()) continue;
    const Lesson lesson = Lesson::From(ledger_.entry(i).record);
    order.emplace_back(Rank(lesson), i);
    if (!lesson.is(Lesson::kPersonal)) features += lesson.head.key_count;
  }
  std::sort(order.begin(), order.end());
  const auto shared = static_cast<size_t>(std::ranges::count_if(
      order, [](const auto& item) { return item.first >> 63 == 0; }));

  std::vector<std::string_view> labels;
  for (const Ledger::Label& label : ledger_.labels()) {
    if (label.counted > 0) labels.push_back(label.name);
  }
  std::sort(labels.begin(), labels.end());
  for (const std::string_view label : labels) model_->AddLabel(label);

  const auto excess = [this] {
    return Excess(ledger_, model_->learner().MemoryBytes(),
                  options_.max_memory);
  };
  size_t done = 0;
  const bool finished = model_->Fit(
      shared, features,
      [&](size_t i) {
        if (i + 1 < shared) {
          Prefetch(ledger_.entry(order[i + 1].second));
        }
        if (i + 2 < shared) {
          __builtin_prefetch(&ledger_.entry(order[i + 2].second));
        }
        return PupilOf(order[i].second);
      },
      [&](size_t counted) {
        done = counted;
        return excess() == 0 && !stop.stop_requested();
      });
  if (stop.stop_requested()) {
    return absl::CancelledError("the replay was stopped");
  }
  if (!finished) return std::max<uint64_t>(shared - done, 1);
  for (size_t i = shared; i < order.size(); ++i) {
    model_->Learn(PupilOf(order[i].second));
  }
  has_base_ = true;
  for (const Record& record : later) {
    TAMIS_RETURN_IF_ERROR(Apply(record));
    if (ledger_.entries().size() == schedule_.mixed()) MixLayers();
  }
  schedule_.Recount(ledger_);
  return excess();
}

// Learns the lessons of each personal layer again, in a mixed order.
void State::MixLayers() {
  std::map<std::string_view, std::vector<std::pair<uint64_t, uint32_t>>> layers;
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    const Ledger::Entry& entry = ledger_.entry(i);
    if (!entry.counted() || !entry.personal()) continue;
    const Lesson lesson = Lesson::From(entry.record);
    layers[lesson.user].emplace_back(Rank(lesson), i);
  }
  for (auto& [user, order] : layers) {
    if (order.size() < Schedule::kMinMixedLessons) continue;
    std::sort(order.begin(), order.end());
    for (const auto& [rank, i] : order) model_->Apply(PupilOf(i), -1);
    for (const auto& [rank, i] : order) model_->Learn(PupilOf(i));
  }
}

bool State::IsOverLimit() const {
  return DiskExcess(ledger_, options_) > 0 ||
         model_->learner().MemoryBytes() > options_.max_memory;
}

std::vector<Removal> State::Overflow() const {
  if (!IsOverLimit()) return {};
  const uint64_t most =
      ledger_.counted() * kMaxEventBytes / (ledger_.kept_bytes() + 1) + 1;
  return ledger_.NextToRetire(
      std::min(RetirementStep(ledger_.counted()), most));
}

void State::Relocate(const std::function<Record(const Record&)>& copy) {
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    Ledger::Entry& entry = ledger_.entry(i);
    if (!entry.gone()) entry.record = copy(entry.record);
  }
}

void State::Save(const std::function<uint64_t(uint32_t)>& place,
                 Encoder* out) const {
  out->PutString(FormatOptions(options_));
  out->Put(retired_);
  out->Put(position_);
  schedule_.Save(out);
  ledger_.Save(place, out);
  model_->Save(out);
}

absl::Status State::Load(const std::function<Record(uint64_t)>& locate,
                         Decoder* in) {
  TAMIS_RETURN_IF_ERROR(SetOptions(in->GetString()));
  retired_ = in->Get<uint64_t>();
  position_ = in->Get<Position>();
  schedule_.Load(in);
  ledger_.Load(locate, in);
  model_->Load(in);
  schedule_.Recount(ledger_);
  has_base_ = true;
  return in->ok() ? absl::OkStatus() : Damaged("the snapshot is cut short");
}

}  // namespace tamis
