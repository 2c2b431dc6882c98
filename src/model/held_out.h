#ifndef TAMIS_MODEL_HELD_OUT_H_
#define TAMIS_MODEL_HELD_OUT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/lead_histogram.h"
#include "model/sample.h"
#include "model/tables.h"

namespace tamis {

// How a model scored its shared lessons without them, from their traces.
struct HeldOut {
  // Counts a lesson. Of several copies, only one is `counted_once`.
  void Count(const Sample& sample, int sign, bool counted_once);

  // The same layout serves Part::kDelta and Part::kFormat2.
  void Save(Encoder* out) const;
  void Load(Decoder* in);

  LeadHistogram all;
  LeadHistogram probes;  // See probes.h.
  std::vector<LeadHistogram> by_label;
  LeadHistogram discounted, headers;  // Of spam.
  uint64_t probe_lessons = 0;
};

// Puts into a lesson's trace how it scores in a model that lacks it. `active`
// has the labels to choose from. `spam` is that label's number, and
// `full_resemblance` is as in FlagPolicy.
void NoteLeads(const Sample& sample, const Scores& scores,
               std::span<const uint32_t> active, uint32_t spam,
               double full_resemblance);

}  // namespace tamis

#endif  // TAMIS_MODEL_HELD_OUT_H_
