#include "model/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "util/vector_math.h"

namespace tamis {
namespace {

constexpr double kMaxStretch = 4;

// Sets `*shares` to exp(slope * (score - reference)), but to 0 for the place
// `left_out`, and returns their sum.
double Shares(std::span<const double> scores, double reference, double slope,
              size_t left_out, std::vector<double>* shares) {
  shares->resize(scores.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    (*shares)[i] = slope * std::min(scores[i] - reference, 0.0);
  }
  Exponentiate(*shares);
  if (left_out < shares->size()) (*shares)[left_out] = 0;
  return std::reduce(shares->begin(), shares->end());
}

// The curve gives the leader's probability. The others share the rest, in the
// order of their scores.
void SetProbabilities(const Rules& rules, const Leaders& leaders,
                      Result* result) {
  const std::span<const double> scores = result->scores;
  std::vector<double>& probabilities = result->probabilities;
  if (scores.size() == 1) {
    result->probability = 1;
    probabilities.assign(1, 1);
    result->score = result->log_odds = rules.lone_log_odds;
    return;
  }
  double log_odds = rules.curve.LogOdds(leaders.lead);
  double others = 1;
  if (scores.size() == 2) {
    probabilities.assign(2, 1);
  } else {
    const double slope =
        (rules.curve.LogOdds(leaders.lead + 1) - rules.curve.offset) /
        (leaders.lead + 1);
    others = Shares(scores, scores[leaders.second], slope, leaders.first,
                    &probabilities);
    // The leader stays ahead of the second, and by no more than its lead can
    // mean, so that labels which tie share alike.
    const double level = -std::log(others);
    log_odds =
        std::clamp(log_odds, level + slope * leaders.lead / kMaxStretch,
                   level + std::max(slope, 1.0) * leaders.lead * kMaxStretch);
  }
  const double odds_against = std::exp(-log_odds);
  result->log_odds = log_odds;
  result->probability = 1 / (1 + odds_against);
  const double share = odds_against * result->probability / others;
  for (double& probability : probabilities) probability *= share;
  probabilities[leaders.first] = result->probability;
}

Leaders Rank(const Rules& rules, std::span<const double> values,
             std::vector<double>* scores) {
  scores->resize(rules.numbers.size());
  for (size_t i = 0; i < scores->size(); ++i) {
    (*scores)[i] = values[rules.numbers[i]] + rules.shifts[i];
  }
  return Leaders::Of(*scores);
}

// Fills in all but the status.
Leaders Decide(const Rules& rules, std::span<const double> values,
               Result* result) {
  const Leaders leaders = Rank(rules, values, &result->scores);
  result->label = (*rules.labels)[leaders.first];
  result->score = leaders.lead;
  SetProbabilities(rules, leaders, result);
  result->posteriors.clear();
  if (rules.posteriors) {
    const double sum = Shares(result->scores, result->scores[leaders.first], 1,
                              SIZE_MAX, &result->posteriors);
    for (double& posterior : result->posteriors) posterior /= sum;
  }
  return leaders;
}

// Why the verdict is not sure; empty if it is.
std::string_view Doubt(const Rules& rules, const Scores& scores,
                       const Leaders& leaders, const Result& result) {
  if (scores.familiar == 0) return "nothing in it is familiar";
  const bool flagging = rules.flag && rules.flag->label == leaders.first;
  if (flagging && rules.flag->threshold) {
    return result.probability < *rules.flag->threshold
               ? "the probability is below the threshold"
               : "";
  }
  if (result.probability < kSureProbability) {
    return "the probability is below 0.9";
  }
  for (const Rules::Guard& guard : rules.guards) {
    if (guard.label != leaders.first &&
        result.scores[leaders.first] - result.scores[guard.label] <
            guard.lead) {
      return guard.reason;
    }
  }
  if (flagging &&
      Discounted(leaders.lead, scores.resemblance,
                 rules.flag->full_resemblance) < rules.flag->discounted_lead) {
    return "it is not enough like the spam that was learned";
  }
  return {};
}

bool HeadersSuffice(const Rules& rules, const Scores& scores) {
  if (scores.header_values.empty()) return false;
  thread_local std::vector<double> header_scores;
  const Leaders leaders = Rank(rules, scores.header_values, &header_scores);
  return leaders.first == rules.flag->label &&
         leaders.lead >= rules.flag->header_lead;
}

}  // namespace

Leaders Leaders::Of(std::span<const double> scores) {
  if (scores.size() < 2) return {};
  const size_t first = PlaceOfLargest(scores, scores.size());
  const size_t second = PlaceOfLargest(scores, first);
  return {first, second, scores[first] - scores[second]};
}

double Discounted(double lead, double resemblance, double full_resemblance) {
  const double share = std::min(resemblance / full_resemblance, 1.0);
  return lead > 0 ? lead * share * share : lead;
}

Grounds Judge(const Rules& rules, const Scores& scores, Result* result) {
  if (rules.numbers.empty()) {
    *result = {.reason = rules.not_ready, .labels = rules.labels};
    return {};
  }
  if (result->labels != rules.labels) result->labels = rules.labels;
  result->warnings = scores.warnings;
  Grounds grounds = {Decide(rules, scores.values, result)};
  if (!rules.not_ready.empty()) {
    result->certainty = Certainty::kNotReady;
    result->reason = rules.not_ready;
    return grounds;
  }
  std::string_view doubt = Doubt(rules, scores, grounds.leaders, *result);
  if (rules.flag &&
      (!doubt.empty() || grounds.leaders.first != rules.flag->label) &&
      HeadersSuffice(rules, scores)) {
    grounds = {Decide(rules, scores.header_values, result), true};
    doubt = {};
  }
  result->reason = doubt;
  result->certainty = doubt.empty() ? Certainty::kSure : Certainty::kUnsure;
  return grounds;
}

}  // namespace tamis
