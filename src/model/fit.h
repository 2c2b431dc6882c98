// A replay of the corrected kind: a pure function from lessons to counts.

#ifndef TAMIS_MODEL_FIT_H_
#define TAMIS_MODEL_FIT_H_

#include <cstdint>
#include <span>

#include "model/count_table.h"
#include "model/formula.h"
#include "model/learner.h"

namespace tamis {

struct Fitted {
  size_t lessons = 0;  // If that is not all of them, the rest is not set.
  Totals totals;
  CountTable counts;
};

// Counts all the lessons, and then goes over them in their order, scoring each
// with its own counts left out and correcting its mistakes. Fills in their
// steps. `labels` is how many there are, and `flagged` is one's number.
Fitted Fit(std::span<const Sample> samples, size_t labels, uint32_t flagged,
           const Tuning& tuning, double alpha, const FitOptions& options);

// The table that Fit() made, from lessons that have their steps already.
CountTable Recount(std::span<const Sample> samples, size_t labels);

}  // namespace tamis

#endif  // TAMIS_MODEL_FIT_H_
