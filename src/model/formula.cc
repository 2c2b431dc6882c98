#include "model/formula.h"

#include <cmath>

#include "util/buffer.h"

namespace tamis {
namespace {

int16_t ToWeight(float value) {
  constexpr float kMost = std::numeric_limits<int16_t>::max();
  const float scaled = std::clamp(value * Weights::kOne, -kMost, kMost);
  return static_cast<int16_t>(scaled + std::copysign(0.5F, scaled));
}

// One label's entries in the two rows of a feature.
struct Sum {
  uint16_t label;
  uint32_t count;
  int32_t fitted_steps, live_steps;
};

// Returns the start of `room`, which has a place for each label.
std::span<const Sum> Merge(CountTable::Row fitted, CountTable::Row live,
                           Sum* room) {
  size_t size = 0;
  for (const CountTable::Entry& entry : fitted) {
    room[size++] = {entry.label, entry.count, entry.steps, 0};
  }
  if (live.empty()) return {room, size};
  // By label. What other rows have left here points at no entry of that label.
  thread_local std::array<uint16_t, kMaxLabelNumbers> places;
  for (size_t i = 0; i < size; ++i) places[room[i].label] = i;
  for (const CountTable::Entry& entry : live) {
    size_t place = places[entry.label];
    if (place >= size || room[place].label != entry.label) {
      room[place = size++] = {entry.label};
    }
    room[place].count += entry.count;
    room[place].live_steps = entry.steps;
  }
  return {room, size};
}

}  // namespace

void Totals::Save(Encoder* out) const {
  out->Put(lessons);
  out->Put(vocabulary);
  out->PutArray<BySection>(sizes);
}

void Totals::Load(Decoder* in) {
  lessons = in->Get<uint64_t>();
  vocabulary = in->Get<BySection>();
  sizes = in->GetVector<BySection>();
}

void Formula::Spread::Add(uint32_t label, float evidence) {
  const int32_t log_size = formula_.FittedLogSize(section_, label);
  const float nb = evidence - ToFloat(log_size);
  second_ = std::max(second_, std::min(high_, nb));
  high_ = std::max(high_, nb);
  low_ = std::min(low_, nb);
  if (label >= formula_.label_count()) return;
  --absent_;
  absent_log_sizes_ -= log_size;
}

float Formula::Spread::WidthWith(uint32_t label, float old,
                                 float evidence) const {
  const float log_size = ToFloat(formula_.FittedLogSize(section_, label));
  const float others = old - log_size == high_ ? second_ : high_;
  const float nb = evidence - log_size;
  return Width(std::max(others, nb), std::min(low_, nb));
}

float Formula::Spread::Width(float high, float low) const {
  if (absent_ == 0) return high - low;
  const float nb = -ToFloat(absent_log_sizes_) / static_cast<float>(absent_);
  return std::max(high, nb) - std::min(low, nb);
}

Formula::Formula(const Tuning& tuning, double alpha, Totals totals)
    : tuning_(&tuning),
      alpha_(static_cast<float>(alpha)),
      totals_(std::move(totals)),
      log_alpha_(FixedLog(alpha_)),
      rarity_per_log_(
          Weights::kMaxRarity /
          ToFloat(FixedLog(static_cast<float>(totals_.lessons) + 2))),
      min_strength_(totals_.vocabulary[kBody] < tuning.pruned_from
                        ? 0
                        : tuning.min_strength) {
  for (int section = 0; section < kSections; ++section) {
    double features = 0;
    for (const Totals::BySection& size : totals_.sizes) {
      log_size_sums_[section] += log_sizes_[section].emplace_back(
          FixedLogSize(section, size[section]));
      features += static_cast<double>(size[section]);
    }
    log_sizes_[section].push_back(static_cast<int32_t>(
        log_size_sums_[section] /
        static_cast<int64_t>(std::max<size_t>(label_count(), 1))));
    min_sizes_[section] = tuning.min_size_share * features /
                          (static_cast<double>(totals_.lessons) + 1);
  }
  for (size_t count = 1; count < term_weights_.size(); ++count) {
    const float log = ToFloat(FixedLog(static_cast<float>(count)));
    term_weights_[count] =
        std::round((1 + tuning.repeat_weight * log) * Weights::kOneTerm);
  }
}

int32_t Formula::FixedLogSize(int section, uint64_t size) const {
  return FixedLog(static_cast<float>(size) +
                  alpha_ *
                      (static_cast<float>(totals_.vocabulary[section]) + 1));
}

float Formula::LogSize(int section, uint64_t size) const {
  return ToFloat(FixedLogSize(section, size));
}

int Formula::Rarity(uint32_t lessons) const {
  const float log = ToFloat(FixedLog(static_cast<float>(lessons) + alpha_));
  return std::clamp(
      static_cast<int>(Weights::kMaxRarity + 0.5F - log * rarity_per_log_), 1,
      Weights::kMaxRarity);
}

float Formula::Gain(float spread, int rarity) const {
  const float gain = tuning_->min_gain + std::min(spread, tuning_->max_spread);
  return tuning_->rarity_scales_gain ? gain * Share(rarity) : gain;
}

double Formula::Scale(int section, size_t size) const {
  const double taken = std::max(static_cast<double>(size), min_sizes_[section]);
  return tuning_->section_shares[section] /
         std::sqrt(tuning_->size_factor * taken + tuning_->size_offset);
}

std::span<const int32_t> Formula::TermWeights(
    const SparseVector& vector) const {
  thread_local std::vector<int32_t> weights;
  weights.assign(vector.keys.size(), Weights::kOneTerm);
  for (const Repeat repeat : vector.repeats) {
    // A mapped file can be overwritten after it has been checked.
    if (repeat.place >= weights.size()) continue;
    weights[repeat.place] = static_cast<int32_t>(TermWeight(repeat.count));
  }
  return weights;
}

float Formula::Fold(CountTable::Row fitted, CountTable::Row live,
                    uint32_t flagged, Weights::Row* folded) const {
  folded->Clear();
  const uint32_t fitted_lessons = CountTable::Total(fitted);
  const uint32_t lessons = fitted_lessons + CountTable::Total(live);
  if (lessons == 0) return 0;
  const int section = (live.empty() ? fitted : live)[0].section;
  const auto gain_of = [&](const auto& entries, int rarity) {
    Spread spread(*this, section);
    for (const auto& entry : entries) {
      if (entry.count > 0) spread.Add(entry.label, Evidence(entry.count));
    }
    return Gain(spread.Width(), rarity);
  };
  std::array<Sum, kMaxLabelNumbers> room;
  const std::span<const Sum> sums = Merge(fitted, live, room.data());
  const int rarity = Rarity(lessons);
  const float g = BayesShare(rarity);
  const float q = gain_of(sums, rarity);
  const float p = lessons == fitted_lessons || fitted_lessons == 0
                      ? q
                      : gain_of(fitted, Rarity(fitted_lessons));
  const float live_share = q * q / static_cast<float>(lessons);

  Spread strength(*this, section);  // In units of g.
  bool always_kept = min_strength_ == 0;
  int64_t fitted_sum = 0;
  for (const Sum& sum : sums) {
    const float steps = p * static_cast<float>(sum.fitted_steps) +
                        live_share * static_cast<float>(sum.live_steps);
    const float value = g * Evidence(sum.count) + steps * (1.0F / Step::kOne);
    if (value == 0) continue;
    always_kept |= sum.live_steps != 0;
    if (!always_kept) strength.Add(sum.label, value / g);
    folded->flagged |= sum.label == flagged && sum.count > 0;
    const int16_t weight = ToWeight(value);
    folded->weights.push_back({sum.label, weight});
    if (sum.label < label_count()) fitted_sum += weight;
  }
  const float width = g * strength.Width();
  if (!always_kept && width * width * static_cast<float>(lessons) <
                          min_strength_ * min_strength_) {
    folded->Clear();
    return live_share;
  }
  folded->rarity = rarity;
  // A later label's weights are relative to the average of the others'.
  for (Weights::Weight& weight : folded->weights) {
    if (weight.label < label_count() || weight.value <= 0) continue;
    const int64_t average =
        fitted_sum / static_cast<int64_t>(std::max<size_t>(label_count(), 1));
    weight.value =
        ToWeight(static_cast<float>(weight.value - average) / Weights::kOne);
  }
  return live_share;
}

}  // namespace tamis
