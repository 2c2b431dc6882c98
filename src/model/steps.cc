#include "model/steps.h"

#include <algorithm>

namespace tamis {
namespace {

// About the reach of one feature that no other lesson has.
constexpr double kMinLiveReach = 2;
constexpr double kMaxAmount = 1 << 28;

bool Record(const Step& step, Trace* trace) {
  for (Step& place : trace->steps) {
    if (place.amount == 0 ||
        (place.rival == step.rival && place.section == step.section)) {
      place = {place.amount + step.amount, step.rival, step.section};
      return true;
    }
  }
  return false;
}

}  // namespace

Steps TakeSteps(const Standing& standing, const StepBounds& bounds,
                Trace* trace) {
  const std::span<const double> scores = standing.scores;
  Steps steps{};
  std::array<uint32_t, steps.size() + 1> rivals{};
  size_t count = 0;
  for (const uint32_t c : standing.labels) {
    if (c == standing.label) continue;
    size_t place = count;
    for (; place > 0 && scores[c] > scores[rivals[place - 1]]; --place) {
      rivals[place] = rivals[place - 1];
    }
    rivals[place] = c;
    count = std::min(count + 1, steps.size());
  }

  // The label's rise closes part of every rival's gap, so a rival takes a step
  // only if its loss is larger than that.
  std::array<double, steps.size()> losses{};
  double loss_sum = 0;
  double rise = 0;
  size_t taken = 0;
  for (; taken < count; ++taken) {
    const double lead = scores[standing.label] - scores[rivals[taken]];
    losses[taken] = std::min(bounds.margin - lead, bounds.max_loss);
    if (losses[taken] <= rise) break;
    loss_sum += losses[taken];
    rise = loss_sum / static_cast<double>(taken + 2);
  }
  for (size_t i = 0; i < taken; ++i) {
    const double per_loss = std::min(1 / (standing.scale * standing.reach),
                                     standing.scale * bounds.max_step / rise);
    const double amount = (losses[i] - rise) * per_loss * Step::kOne;
    steps[i] = {static_cast<int32_t>(std::min(amount, kMaxAmount)),
                static_cast<uint16_t>(rivals[i]),
                static_cast<uint16_t>(standing.section)};
    if (steps[i].amount != 0 && !Record(steps[i], trace)) steps[i] = {};
  }
  return steps;
}

Steps TakeLiveSteps(Standing standing, double margin, Trace* trace) {
  standing.reach = std::max(standing.reach, kMinLiveReach);
  return TakeSteps(standing, {margin}, trace);
}

}  // namespace tamis
