#ifndef TAMIS_MODEL_BLEND_H_
#define TAMIS_MODEL_BLEND_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/recipe.h"
#include "model/score_table.h"

namespace tamis {

// How a model's own scores and its starter's make one:
// `own` * its own score + `starter` * the starter's + the label's offset.
struct Blend {
  // Replaces a document's own scores. Labels past the end of the offsets, or of
  // the starter's scores, have 0 there.
  void Apply(std::span<const double> from_starter,
             std::span<double> scores) const;

  double own = 1;
  double starter = 0;
  std::vector<double> offsets;
  // How far the lessons seemed chosen, from 0 to 1. So far, the labels' shares
  // among them are not in the scores.
  double chosen = 0;
};

// The blend under which some held-out lessons most probably have their
// `labels`. It stays near `expected` while they are few.
//
// Users often teach only what the starter got wrong, or only one label. A fit
// to such lessons would drop the starter, or give that label to everything. So
// as far as they seem chosen, the starter keeps its expected factor, and the
// lessons' scores count only by how they differ from their mean.
Blend FitBlend(const ScoreTable& own, const ScoreTable& starter,
               std::span<const uint32_t> labels, const Blend& expected,
               const Assistance& settings);

}  // namespace tamis

#endif  // TAMIS_MODEL_BLEND_H_
