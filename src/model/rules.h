// Works out the judge's rules from how a model scored its own lessons.

#ifndef TAMIS_MODEL_RULES_H_
#define TAMIS_MODEL_RULES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "model/held_out.h"
#include "model/judge.h"
#include "model/label_book.h"
#include "model/label_record.h"
#include "tamis/options.h"

namespace tamis {

// What a model knows of itself.
struct Experience {
  const LabelBook& labels;
  const HeldOut& held_out;
  std::span<const LabelRecord> records;  // By label number, from the replay.
  bool only_probes = false;              // See probes.h.
  std::string_view
      one_sided;      // The label of nearly all recent lessons, if any.
  double chosen = 0;  // As in Blend.
};

// What a lead is taken to mean without evidence.
Curve ExpectedCurve(Kind kind);

Rules MakeRules(const Experience& experience, const ModelOptions& options);

// Sets `not_ready`, `flagging` and `cutoffs`.
void DescribeRules(const Rules& rules, const Experience& experience,
                   ModelInfo* info);

}  // namespace tamis

#endif  // TAMIS_MODEL_RULES_H_
