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
  Totals totals;
  CountTable counts;
  uint64_t footprint = 0;  // As in WorkTable.
};

// Counts all the lessons, and then goes over them in their order, scoring each
// with its own counts left out and correcting its mistakes. Fills in their
// steps. Guesses, which must come last, are only counted. `labels` is how many
// there are, and `spam` is one's number. If it is stopped, the result is empty.
Fitted Fit(std::span<const Sample> samples, size_t labels, uint32_t spam,
           const Tuning& tuning, double alpha, const FitOptions& options);

// The table that Fit() made, from lessons that have their steps already.
CountTable Recount(std::span<const Sample> samples, size_t labels);

}  // namespace tamis

#endif  // TAMIS_MODEL_FIT_H_
