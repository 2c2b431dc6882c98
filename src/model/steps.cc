#include "model/steps.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "model/fixed_log.h"

namespace tamis {
namespace {

constexpr size_t kRivals = 2;
constexpr double kMaxAmount = 1 << 28;

// How far a lead falls short of the margin. With softness s, that is
// s ln(1 + exp(shortfall / s)), in arithmetic that every machine does alike.
double Loss(double lead, const StepBounds& bounds) {
  constexpr double kFar = 5;  // From here on, the two sorts hardly differ.
  const double shortfall = bounds.margin - lead;
  if (std::abs(shortfall) >= kFar * bounds.softness) return shortfall;
  double power = 1 + shortfall / bounds.softness / 1024;
  for (int i = 0; i < 10; ++i) power *= power;
  return bounds.softness * FixedLog(static_cast<float>(1 + power)) / kFixedOne;
}

bool AddToTrace(const Step& step, Trace* trace) {
  for (Step& place : trace->steps) {
    if (place.amount == 0) {
      place = step;
      return true;
    }
    if (place.rival == step.rival && place.section == step.section &&
        place.gainer == step.gainer) {
      place.amount += step.amount;
      return true;
    }
  }
  return false;
}

// Fills `steps` with those of one right label, against as many rivals.
void StepFor(const ScoredSection& scored, size_t gainer,
             const StepBounds& bounds, Trace* trace, std::span<Step> steps) {
  const std::span<double> scores = scored.scores;
  const uint32_t label = scored.right[gainer];
  std::array<uint32_t, kRivals + 1> rivals{};
  size_t count = 0;
  for (const uint32_t c : scored.labels) {
    if (count == steps.size() && scores[c] <= scores[rivals[count - 1]])
      continue;
    if (std::ranges::find(scored.right, c) != scored.right.end()) continue;
    size_t place = count;
    for (; place > 0 && scores[c] > scores[rivals[place - 1]]; --place) {
      rivals[place] = rivals[place - 1];
    }
    rivals[place] = c;
    count = std::min(count + 1, steps.size());
  }

  // The label's rise closes part of every rival's gap, so a rival takes a step
  // only if its loss is larger than that.
  std::array<double, kRivals> losses{};
  double loss_sum = 0;
  double rise = 0;
  size_t taken = 0;
  for (; taken < count; ++taken) {
    const double lead = scores[label] - scores[rivals[taken]];
    losses[taken] = std::min(Loss(lead, bounds), bounds.max_loss);
    if (losses[taken] <= rise) break;
    loss_sum += losses[taken];
    rise = loss_sum / static_cast<double>(taken + 2);
  }
  for (size_t i = 0; i < taken; ++i) {
    const double per_loss = std::min(1 / (scored.scale * scored.reach),
                                     scored.scale * bounds.max_step / rise);
    const double amount = (losses[i] - rise) * per_loss * Step::kOne;
    const Step step = {static_cast<int32_t>(std::min(amount, kMaxAmount)),
                       static_cast<uint16_t>(rivals[i]),
                       static_cast<uint16_t>(scored.section),
                       static_cast<uint16_t>(gainer)};
    if (step.amount == 0 || !AddToTrace(step, trace)) continue;
    steps[i] = step;
    const double moved = scored.scale * scored.reach * step.amount / Step::kOne;
    scores[label] += moved;
    scores[step.rival] -= moved;
  }
}

}  // namespace

Steps TakeSteps(const ScoredSection& scored, const StepBounds& bounds,
                Trace* trace) {
  Steps steps{};
  if (scored.right.size() == 1) {
    StepFor(scored, 0, bounds, trace, std::span(steps).first(kRivals));
    return steps;
  }
  // The few steps that a trace has room for go to the weakest labels.
  thread_local std::vector<size_t> gainers;
  gainers.resize(scored.right.size());
  std::iota(gainers.begin(), gainers.end(), 0);
  std::ranges::sort(gainers, {}, [&](size_t i) {
    return std::pair(scored.scores[scored.right[i]], i);
  });
  const size_t each = std::max<size_t>(steps.size() / gainers.size(), 1);
  for (size_t i = 0; i < std::min(gainers.size(), steps.size()); ++i) {
    StepFor(scored, gainers[i], bounds, trace,
            std::span(steps).subspan(i * each, each));
  }
  return steps;
}

}  // namespace tamis
