#include "model/learner.h"

#include <algorithm>

#include "util/buffer.h"

namespace tamis {

size_t Learner::Fit(std::span<const Sample> samples,
                    const FitOptions& options) {
  // Each lesson is scored before it is counted. The first ones meet a much
  // weaker model than the final one, and this many of the last say enough.
  constexpr size_t kMaxHeldOut = 6000;
  constexpr size_t kCheckInterval = 64;
  const size_t count = samples.size();
  const size_t first_held_out =
      std::max(count / 10, count - std::min(count, kMaxHeldOut));
  Scores scores;
  for (size_t i = 0; i < count; ++i) {
    if (i % kCheckInterval == 0 &&
        (MemoryBytes() > options.max_memory || options.stop.stop_requested())) {
      return i;
    }
    const Features& later = samples[std::min(i + 4, count - 1)].features;
    PrefetchBytes(later.vector.keys);
    PrefetchBytes(later.vector.counts);
    PrefetchBytes(later.row);
    if (i >= first_held_out) {
      Prepare();
      Score(samples[i].features, &scores);
      options.held_out(samples[i], &scores);
    }
    Apply(samples[i], 1);
  }
  return count;
}

bool Learner::Restore(std::span<const Sample> samples, Decoder* /*fit*/) {
  for (const Sample& sample : samples) Apply(sample, 1);
  return true;
}

void Learner::Save(const Parts<Encoder>& out) const {
  out.changing->PutArray<uint64_t>(lessons_);
}

void Learner::Load(const Parts<Decoder>& in) {
  lessons_ = in.changing->GetVector<uint64_t>();
}

}  // namespace tamis
