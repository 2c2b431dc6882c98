// Turns scores into verdicts. Every label, probability and status that Tamis
// reports is decided here.

#ifndef TAMIS_MODEL_JUDGE_H_
#define TAMIS_MODEL_JUDGE_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/calibrator.h"
#include "model/sample.h"
#include "tamis/result.h"

namespace tamis {

inline constexpr double kSureProbability = 0.9;

// All that a verdict depends on besides the scores. Labels are given by their
// places in `labels`.
struct Rules {
  // Another label is sure only if it is ahead of this one by `lead`.
  struct Guard {
    size_t label;
    double lead;
    std::string reason;
  };

  // More conditions for being sure of the label that flags mail.
  struct Flag {
    size_t label;
    // If it is set, this probability alone decides.
    std::optional<double> threshold;
    // As in FlagPolicy.
    double full_resemblance = 1;
    double discounted_lead = -std::numeric_limits<double>::infinity();
    double header_lead = std::numeric_limits<double>::infinity();
  };

  // Those that have shared lessons, in alphabetical order, and their numbers.
  std::shared_ptr<const std::vector<std::string>> labels;
  std::vector<uint32_t> numbers;
  std::vector<double> priors;
  std::vector<double> shifts;  // What the priors add to the scores.
  std::string not_ready;       // What the model lacks; empty once it is ready.
  bool posteriors = false;     // Whether the scores are log probabilities.
  double lone_log_odds = 0;    // Of a label that has no rival.
  Curve curve;
  std::vector<Guard> guards;
  std::optional<Flag> flag;
};

// The places of the best and second best of some scores.
struct Leaders {
  // REQUIRES: there is a score. Ties go to the earlier.
  static Leaders Of(std::span<const double> scores);

  // By how much one place is ahead of all others; negative if it is behind.
  double LeadOf(size_t place, std::span<const double> scores) const {
    return place == first ? lead : -(scores[first] - scores[place]);
  }

  size_t first = 0, second = 0;
  double lead = 0;
};

// A lead of the flagged label, less what a lack of resemblance takes from it.
double Discounted(double lead, double resemblance, double full_resemblance);

// What a verdict rests on.
struct Grounds {
  Leaders leaders;  // They mean nothing without labels.
  bool headers_only = false;
};

Grounds Judge(const Rules& rules, const Scores& scores, Result* result);

}  // namespace tamis

#endif  // TAMIS_MODEL_JUDGE_H_
