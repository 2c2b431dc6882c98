#include "model/guesses.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "model/copies.h"

namespace tamis {

Trace Guesses::TraceFor(uint32_t label) {
  if (label == kNoLabel) return Trace::At(Trace::Stage::kLeftOut);
  Trace trace = Trace::At(Trace::Stage::kFittedOnly);
  trace.steps[0].rival = static_cast<uint16_t>(label);
  return trace;
}

Sample Guesses::AsCounted(Sample sample) {
  static constexpr auto kNumbers = [] {
    std::array<uint32_t, kMaxLabelNumbers> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  const size_t label = sample.trace->steps[0].rival;
  const bool counted = sample.trace->stage() == Trace::Stage::kFittedOnly &&
                       label < kNumbers.size();
  sample.labels = {counted ? &kNumbers[label] : nullptr, counted ? 1U : 0U};
  sample.strength = 0;
  return sample;
}

void Guesses::Set(std::span<const Guess> guesses) {
  guesses_ = Array<Guess>(guesses.size());
  std::ranges::copy(guesses, guesses_.mutable_data());
}

const Guesses::Guess* Guesses::Find(const Features& features) const {
  if (all().empty()) return nullptr;
  const uint64_t fingerprint = Fingerprint(features);
  const auto found =
      std::ranges::lower_bound(all(), fingerprint, {}, &Guess::fingerprint);
  return found != all().end() && found->fingerprint == fingerprint ? &*found
                                                                   : nullptr;
}

}  // namespace tamis
