// The rule by which the corrected kind learns from a mistake.

#ifndef TAMIS_MODEL_STEPS_H_
#define TAMIS_MODEL_STEPS_H_

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "model/sample.h"

namespace tamis {

// One section of a lesson, as the model scores it.
struct ScoredSection {
  std::span<const uint32_t> right;  // The labels that should lead.
  int section;
  std::span<double> scores;          // By label number.
  std::span<const uint32_t> labels;  // Those that may be rivals.
  double scale;                      // The section's x in model/formula.h.
  // How much the sum under x grows when a step of 1 is added to each feature.
  double reach;
};

// As in Tuning.
struct StepBounds {
  double margin;
  double max_loss = std::numeric_limits<double>::infinity();
  double max_step = std::numeric_limits<double>::infinity();
  double softness = 0;
};

using Steps = decltype(Trace::steps);  // Those not taken have the amount 0.

// The smallest steps that put each right label a margin ahead of its closest
// rivals (a passive-aggressive update). They are added to the trace and to the
// scores, and one that finds no room in the trace is not taken.
Steps TakeSteps(const ScoredSection& scored, const StepBounds& bounds,
                Trace* trace);

}  // namespace tamis

#endif  // TAMIS_MODEL_STEPS_H_
