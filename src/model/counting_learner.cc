#include "model/counting_learner.h"

#include <algorithm>
#include <cmath>

#include "util/buffer.h"

namespace tamis {

void CountingLearner::Fit(std::span<const Sample> samples,
                          const FitOptions& options) {
  // Each lesson is scored before it is counted. The first ones meet a much
  // weaker model than the final one, and this many of the last say enough.
  constexpr size_t kMaxHeldOut = 6000;
  // Preparing can be slow, so lessons are scored in runs of this part of all.
  constexpr size_t kRuns = 200;
  const size_t count = samples.size();
  const size_t first_held_out =
      std::max(count / 10, count - std::min(count, kMaxHeldOut));
  Scores scores;
  double unfamiliar = 0;
  size_t scored = 0;
  // Copies of a text are held out together, and calibrated on once.
  const auto is_copy = [&](size_t i) {
    return i > 0 && samples[i].content == samples[i - 1].content &&
           samples[i].features.row.empty();
  };
  const auto hold_out = [&](size_t i) {
    const Sample& sample = samples[i];
    if (is_copy(i) && sample.labels[0] == samples[i - 1].labels[0]) {
      sample.trace->set_stage(Trace::Stage::kFittedOnly);
    }
    if (weights_[sample.labels[0]] == 0) return;
    Score(sample.features, &scores);
    for (size_t c = 0; c < weights_.size(); ++c) {
      if (weights_[c] == 0) scores.values[c] = kNoScore;
    }
    unfamiliar += UnfamiliarShare(sample.features, scores);
    ++scored;
    options.held_out(i, &scores);
  };
  for (size_t first = 0, last = 0; first < count; first = last) {
    if (options.stop.stop_requested()) return;
    last =
        std::min(first + std::min(first / kRuns, kMaxHeldOut / 20) + 1, count);
    while (last < count && is_copy(last)) ++last;
    if (last > first_held_out) Prepare();
    for (size_t i = std::max(first, first_held_out); i < last; ++i) hold_out(i);
    for (size_t i = first; i < last; ++i) {
      const Features& later = samples[std::min(i + 4, count - 1)].features;
      PrefetchBytes(later.vector.keys);
      PrefetchBytes(later.vector.counts);
      PrefetchBytes(later.row);
      Apply(samples[i], 1);
    }
  }
  if (scored > 0) unfamiliar_ = unfamiliar / static_cast<double>(scored);
}

bool CountingLearner::Restore(std::span<const Sample> samples) {
  for (const Sample& sample : samples) Apply(sample, 1);
  return true;
}

void CountingLearner::Apply(const Sample& sample, int sign) {
  weights_.resize(labels_.size());
  weights_[sample.labels[0]] += sign * sample.weight;
}

void CountingLearner::Prepare() {
  weights_.resize(labels_.size());
  log_weights_.clear();
  for (const uint64_t weight : weights_) {
    log_weights_.push_back(weight == 0 ? 0 : std::log(InLessons(weight)));
  }
}

void CountingLearner::AddPriors(Scores* scores) const {
  for (size_t c = 0; c < log_weights_.size(); ++c) {
    scores->values[c] += log_weights_[c];
  }
}

void CountingLearner::Describe(ModelInfo* info) const {
  if (unfamiliar_ >= 0) info->expected_unfamiliar = unfamiliar_;
}

void CountingLearner::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kBase) out->Put(unfamiliar_);
  if (part == Part::kDelta) out->PutArray<uint64_t>(weights_);
}

void CountingLearner::Load(Part part, Decoder* in) {
  if (part == Part::kFit || part == Part::kBase) {
    unfamiliar_ = in->at_end() ? -1 : in->Get<double>();  // Format 2 ends here.
  }
  if (part == Part::kDelta) weights_ = in->GetVector<uint64_t>();
  if (part != Part::kFormat2) return;
  for (const LabelBook::Label& label : labels_.all()) {
    weights_.push_back(label.counts.weight);
  }
}

}  // namespace tamis
