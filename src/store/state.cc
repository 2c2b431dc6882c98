#include "store/state.h"

#include <algorithm>

#include "model/recipe.h"
#include "tamis/settings.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {

State::State(const ModelOptions& options)
    : model_(std::make_unique<Model>(options)) {
  SetOptions(options);
}

absl::Status State::Apply(const Record& record) {
  switch (record.type()) {
    case RecordType::kOptions:
      return ApplyOptions(record.payload());
    case RecordType::kBase:
    case RecordType::kFormat1Base:
      return ApplyBase(record);
    case RecordType::kLesson:
      return ApplyLesson(record);
    case RecordType::kRetire:
      return Retire(RemovalsIn(record));
    case RecordType::kForget:
      for (const Removal& removal : RemovalsIn(record)) {
        TAMIS_RETURN_IF_ERROR(
            Follow(ledger_.Remove(removal, /*retired=*/false)));
      }
      break;
    case RecordType::kPosition:
      position_ = Decoder(record.payload()).Get<Position>();
      replay_requested_ |= position_.replay == Position::kReplayNow;
      if (position_.replay == Position::kReplayNext) AwaitReplay();
      break;
  }
  return absl::OkStatus();
}

void State::SetOptions(ModelOptions options) {
  options_ = std::move(options);
  options_hash_ = Hash(FormatOptions(options_));
}

absl::Status State::ApplyOptions(std::string_view text) {
  TAMIS_ASSIGN_OR_RETURN(ModelOptions options, ParseOptions(text));
  if (has_base_) {  // Only a fit changes these.
    options.recipe = options_.recipe;
    options.korean_by_words = options_.korean_by_words;
  }
  if (!ledger_.entries().empty()) {
    // Another writer's first lesson may have decided the profile meanwhile.
    if (!CheckSameModel(options_, options).ok()) return absl::OkStatus();
    options.profile = options_.profile;
  } else {
    model_ = std::make_unique<Model>(options);
    // Prepare() may not come, if a replay is awaited.
    if (has_base_) model_->Prepare(options, {});
  }
  SetOptions(std::move(options));
  return absl::OkStatus();
}

absl::Status State::ApplyLesson(const Record& record) {
  if (!Lesson::IsWellFormed(record)) return Damaged("a lesson is malformed");
  const size_t entries = ledger_.entries().size();
  if (ledger_.lists().size() + kMaxLabels >= Ledger::kMaxLabelLists) {
    return Damaged("it has too many labels");
  }
  const Ledger::Swap swap = ledger_.Add(record);
  if (ledger_.entries().size() > entries) {
    const Ledger::Entry& entry = ledger_.entries().back();
    const Ledger::LabelList& list = ledger_.lists()[entry.list];
    const bool one = list.labels.size() == 1 &&
                     list.names.empty() == (entry.origin == Origin::kGuess);
    if (options_.multi_label ? list.labels.size() > kMaxLabels : !one) {
      return Damaged("a lesson has the wrong number of labels");
    }
  }
  return Follow(swap);
}

absl::Status State::Retire(std::span<const Removal> removals) {
  const uint64_t listed = ledger_.all().listed;
  for (const Removal& removal : removals) {
    TAMIS_RETURN_IF_ERROR(Follow(ledger_.Remove(removal, /*retired=*/true)));
  }
  retired_ += listed - std::min(listed, ledger_.all().listed);
  return absl::OkStatus();
}

Sample State::SampleOf(uint32_t entry) {
  Ledger::Entry& its = ledger_.entry(entry);
  Sample sample = Lesson::From(its.record).ToSample(&its.trace);
  sample.label_names = ledger_.LabelsOf(its);  // This copy is in the cache.
  return sample;
}

Array<Sample> State::CountedSamples() {
  constexpr uint32_t kLookAhead = 8;
  Array<Sample> samples;
  samples.Reserve(ledger_.all().counted);
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    if (i + kLookAhead < ledger_.entries().size()) {
      const Ledger::Entry& later = ledger_.entry(i + kLookAhead);
      __builtin_prefetch(later.record.data());
      __builtin_prefetch(later.record.data() + 64);
    }
    if (ledger_.entry(i).counted()) samples.Append(SampleOf(i));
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
    const Ledger::Entry& entry = ledger_.entry(swap.in);
    TAMIS_RETURN_IF_ERROR(Verify(entry));
    if (model_->labels().size() + ledger_.lists()[entry.list].labels.size() >
        kMaxLabelNumbers) {
      return Damaged("it has too many labels");
    }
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

std::unique_ptr<State> State::WithoutBase() const {
  auto state = std::make_unique<State>(options_);
  state->ledger_ = ledger_.WithoutGone();
  state->retired_ = retired_;
  state->position_ = {position_.stream, position_.serial};
  return state;
}

void State::DropRemoved() {
  if (ledger_.all().lessons < ledger_.entries().size()) {
    ledger_ = ledger_.WithoutGone();
  }
}

void State::RaiseMemoryLimit(uint64_t bytes) {
  ModelOptions options = options_;
  options.max_memory = std::max(options.max_memory, bytes);
  SetOptions(std::move(options));
}

absl::Status State::Fit(const FitOptions& options) {
  std::vector<bool> used(ledger_.labels().size());
  for (const Ledger::Entry& entry : ledger_.entries()) {
    if (!entry.counted() || used.size() <= kMaxLabelNumbers) continue;
    for (const uint32_t c : ledger_.lists()[entry.list].labels) used[c] = true;
  }
  if (std::ranges::count(used, true) > ptrdiff_t{kMaxLabelNumbers}) {
    return Damaged("it has too many labels");
  }
  ModelOptions current = options_;
  current.korean_by_words |= RecipeOf(current).earlier;
  current.recipe = ModelOptions().recipe;
  SetOptions(std::move(current));
  model_ = std::make_unique<Model>(options_);
  model_->Fit(CountedSamples().mutable_values(), options);
  if (options.stop.stop_requested()) return absl::OkStatus();
  has_base_ = following_ = true;
  Prepare();
  return absl::OkStatus();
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
  if (format_version_ >= 3) ledger_.SaveRetired(&out);
  model_->Save(Part::kFit, &out);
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
    // The rest is of another learner, so the lessons are fitted afresh.
    format_version_ = 1;
    return Fit({});
  }
  format_version_ = static_cast<uint32_t>(in.Get<uint64_t>());
  if (in.Count() != ledger_.entries().size()) {
    return Damaged("the base record does not match the lessons before it");
  }
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    ledger_.entry(i).trace = in.Get<Trace>();
  }
  if (format_version_ >= 3) ledger_.LoadRetired(&in);
  bool usable = model_->Restore(CountedSamples().mutable_values(), &in);
  for (uint32_t i = 0; i < ledger_.entries().size() && usable; ++i) {
    usable = ledger_.entry(i).counted() || model_->Accepts(SampleOf(i));
  }
  return usable ? absl::OkStatus() : Damaged("the base record is malformed");
}

void State::Relocate(const std::function<Record(const Record&)>& copy) {
  for (uint32_t i = 0; i < ledger_.entries().size(); ++i) {
    Ledger::Entry& entry = ledger_.entry(i);
    if (!entry.gone()) entry.record = copy(entry.record);
  }
}

void State::Save(Part part, const std::function<uint64_t(uint32_t)>& place,
                 Encoder* out) const {
  if (part == Part::kDelta) {
    out->PutString(FormatOptions(options_));
    out->Put(uint64_t{format_version_});
  }
  model_->Save(part, out);
  if (part == Part::kDelta) {
    const std::vector<LabelHistory> history = ledger_.History();
    out->Put(uint64_t{history.size()});
    for (const LabelHistory& label : history) {
      out->PutString(label.name);
      out->Put(label.recent);
      out->Put(static_cast<uint64_t>(label.resumed));
    }
  } else if (part == Part::kDeltaCounts) {
    out->Put(retired_);
    out->Put(wasted_bytes_);
    out->Put(position_);
    ledger_.Save(place, out);
  }
}

absl::Status State::LoadOptions(Decoder* in) {
  TAMIS_RETURN_IF_ERROR(ApplyOptions(in->GetString()));
  format_version_ = static_cast<uint32_t>(in->Get<uint64_t>());
  has_base_ = true;
  return absl::OkStatus();
}

// The last thing that scoring needs, so it prepares the model.
absl::Status State::LoadHistory(Decoder* in) {
  std::vector<LabelHistory> history;
  for (auto left = in->Count(); in->More(&left);) {
    history.push_back(
        {in->GetString(), in->Get<uint64_t>(), in->Get<uint64_t>() != 0});
  }
  if (!in->ok()) return Damaged("it is cut short");
  model_->Prepare(options_, history);
  return absl::OkStatus();
}

absl::Status State::Load(const Decoders& parts,
                         const std::function<Record(uint64_t)>& locate) {
  Decoder* const delta = parts[static_cast<size_t>(Part::kDelta)];
  TAMIS_RETURN_IF_ERROR(LoadOptions(delta));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] != nullptr && !model_->Load(static_cast<Part>(i), parts[i])) {
      return Damaged("it is cut short");
    }
  }
  TAMIS_RETURN_IF_ERROR(LoadHistory(delta));
  Decoder* const counts = parts[static_cast<size_t>(Part::kDeltaCounts)];
  if (counts == nullptr) return absl::OkStatus();
  following_ = true;
  retired_ = counts->Get<uint64_t>();
  wasted_bytes_ = counts->Get<uint64_t>();
  position_ = counts->Get<Position>();
  ledger_.Load(locate, counts);
  return counts->ok() ? absl::OkStatus() : Damaged("it is cut short");
}

absl::Status State::LoadFormat2Weights(Decoder* in) {
  TAMIS_RETURN_IF_ERROR(LoadOptions(in));
  return model_->Load(Part::kFormat2, in) ? LoadHistory(in)
                                          : Damaged("it is cut short");
}

}  // namespace tamis
