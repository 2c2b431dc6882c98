// Turns scores into verdicts. Every label, probability, status and flag that
// Tamis reports is decided here, with flag.h for the rules of a spam filter.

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
#include "model/label_record.h"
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

  // A label is given exactly when its probability reaches this.
  struct Threshold {
    size_t label;
    double probability;
    bool chosen;  // By the user, so that reaching it is also sure.
  };

  // When a model of ham and spam is sure of spam. FlagPolicy has the reasons.
  struct Flag {
    size_t label;
    bool by_probability = false;
    std::optional<double> threshold;  // If the user has set one.
    double lead = 0;  // What the guards and kSureProbability ask for.
    double full_resemblance = 1;
    double discounted_lead = -std::numeric_limits<double>::infinity();
    double header_lead = std::numeric_limits<double>::infinity();
    double vetoing_body_lead = -std::numeric_limits<double>::infinity();
  };

  // Those that have shared lessons, in alphabetical order.
  std::shared_ptr<const std::vector<std::string>> labels;
  // These three have an entry for each, and then for a multi-label model's
  // lessons without any label.
  std::vector<uint32_t> numbers;
  std::vector<double> priors;
  std::vector<double> shifts;  // What the options' priors add to the scores.

  std::string not_ready;     // What the model lacks; empty once it is ready.
  bool posteriors = false;   // Whether the scores are log probabilities.
  bool falls_back = true;    // On the priors, if nothing is familiar.
  double lone_log_odds = 0;  // Of a label that has no rival.
  Curve curve;
  double max_stretch = 1;  // As in Recipe.
  bool multi_label = false;
  std::vector<Regression::Vector> label_curves;  // These are as in LabelRecord.
  Bend bend;

  double sure_probability = kSureProbability;
  std::vector<Threshold> thresholds;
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

// Puts values that go by label number into the order of the rules.
Leaders Rank(const Rules& rules, std::span<const double> values,
             std::vector<double>* scores);

// What `Result::score` compares. It means nothing without two labels.
struct Grounds {
  size_t label = 0, rival = 0;
  bool headers_only = false;
};

Grounds Judge(const Rules& rules, const Scores& scores, Result* result);

}  // namespace tamis

#endif  // TAMIS_MODEL_JUDGE_H_
