#include "tamis/result.h"

#include <algorithm>
#include <array>

namespace tamis {

double Result::ProbabilityOf(std::string_view name) const {
  if (labels == nullptr) return 0;
  const auto found = std::lower_bound(labels->begin(), labels->end(), name);
  return found != labels->end() && *found == name
             ? probabilities[static_cast<size_t>(found - labels->begin())]
             : 0;
}

std::string_view Name(Certainty certainty) {
  constexpr std::array<std::string_view, 3> kNames = {"sure", "unsure",
                                                      "not-ready"};
  return kNames[static_cast<size_t>(certainty)];
}

std::string_view Name(Outcome outcome) {
  constexpr std::array<std::string_view, kOutcomes> kNames = {
      "learned",   "known",   "relabelled", "skipped",
      "forgotten", "unknown", "blank"};
  return kNames[static_cast<size_t>(outcome)];
}

std::string_view Name(Rule rule) {
  constexpr std::array<std::string_view, 7> kNames = {
      "score",   "priors",     "copies",    "cut-off",
      "headers", "unfamiliar", "own-report"};
  return kNames[static_cast<size_t>(rule)];
}

}  // namespace tamis
