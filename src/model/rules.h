// Works out the judge's rules from how a model scored its own lessons.

#ifndef TAMIS_MODEL_RULES_H_
#define TAMIS_MODEL_RULES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/judge.h"
#include "model/lead_histogram.h"
#include "model/recipe.h"
#include "tamis/options.h"

namespace tamis {

// The leads in the traces of a model's shared lessons.
struct HeldOut {
  LeadHistogram all;
  LeadHistogram probes;      // See probes.h.
  bool only_probes = false;  // Whether the other lessons were chosen.
  std::vector<LeadHistogram> by_label;
  LeadHistogram discounted, headers;  // Of the flagged label.
};

// One label that has shared lessons.
struct LabelState {
  std::string_view name;
  uint32_t number;
  uint64_t lessons;
};

// What a lead is taken to mean without evidence.
Curve ExpectedCurve(Kind kind);

// `labels` is in alphabetical order. `one_sided` is the label of nearly all
// recent lessons, or empty.
Rules MakeRules(std::span<const LabelState> labels, const HeldOut& held_out,
                std::string_view one_sided, const ModelOptions& options,
                const FlagPolicy& policy);

// What the rules come to for the flagged label. REQUIRES: they have a flag.
Flagging DescribeFlag(const Rules& rules, const HeldOut& held_out);

}  // namespace tamis

#endif  // TAMIS_MODEL_RULES_H_
