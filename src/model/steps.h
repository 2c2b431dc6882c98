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
struct Standing {
  uint32_t label;
  int section;
  std::span<const double> scores;    // By label number.
  std::span<const uint32_t> labels;  // Those that may be rivals.
  double scale;                      // The section's x in model/formula.h.
  // How much the sum under x grows when a step of 1 is added to each feature.
  double reach;
};

struct StepBounds {
  double margin;
  double max_loss = std::numeric_limits<double>::infinity();
  double max_step = std::numeric_limits<double>::infinity();
};

using Steps = std::array<Step, 2>;  // Those not taken have the amount 0.

// The smallest steps that put the label a margin ahead of its two closest
// rivals (a passive-aggressive update). They are added to the trace, and one
// that finds no room there is not taken.
Steps TakeSteps(const Standing& standing, const StepBounds& bounds,
                Trace* trace);

// The same between replays. A lesson without rare features could reach the
// margin only by tilting every verdict, so its steps fall short.
Steps TakeLiveSteps(Standing standing, double margin, Trace* trace);

}  // namespace tamis

#endif  // TAMIS_MODEL_STEPS_H_
