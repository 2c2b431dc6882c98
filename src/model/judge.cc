#include "model/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/flag.h"
#include "util/vector_math.h"

namespace tamis {
namespace {

// A lead counts for at least this share of what the curve makes of it.
constexpr double kMinStretch = 0.25;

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
    log_odds = std::clamp(
        log_odds, level + slope * leaders.lead * kMinStretch,
        level + std::max(slope, 1.0) * leaders.lead * rules.max_stretch);
  }
  const double odds_against = std::exp(-log_odds);
  result->log_odds = log_odds;
  result->probability = 1 / (1 + odds_against);
  const double share = odds_against * result->probability / others;
  for (double& probability : probabilities) probability *= share;
  probabilities[leaders.first] = result->probability;
}

// Fills in the label and all the numbers, as the scores alone have them.
Grounds Decide(const Rules& rules, std::span<const double> values,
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
  return {leaders.first, leaders.second};
}

// Makes `place` the verdict, whatever the scores say.
Grounds Give(const Rules& rules, size_t place, Result* result) {
  const std::span<const double> scores = result->scores;
  const size_t rival =
      scores.size() < 2 ? place : PlaceOfLargest(scores, place);
  result->label = (*rules.labels)[place];
  result->probability = result->probabilities[place];
  result->log_odds = Logit(result->probability);
  result->score = scores[place] - scores[rival];
  return {place, rival};
}

size_t MostProbable(const Result& result) {
  return PlaceOfLargest(result.probabilities, result.probabilities.size());
}

// Replaces the probabilities where something tells more than the score does.
// Returns whether it has.
bool UseWhatTellsMore(const Rules& rules, const Scores& scores,
                      Result* result) {
  std::vector<double>& probabilities = result->probabilities;
  if (rules.numbers.size() < 2) return false;
  if (!scores.copies.empty()) {
    for (double& probability : probabilities) {
      probability *= 1 - scores.copies_share;
    }
    for (const auto& [number, share] : scores.copies) {
      const auto place = static_cast<size_t>(
          std::ranges::find(rules.numbers, number) - rules.numbers.begin());
      if (place < probabilities.size()) probabilities[place] += share;
    }
    result->rule = Rule::kCopies;
  } else if (scores.familiar == 0 && rules.falls_back) {
    std::copy_n(rules.priors.begin(), probabilities.size(),
                probabilities.begin());
    result->rule = Rule::kPriors;
  }
  return result->rule != Rule::kScore;
}

void SetDoubt(const Rules& rules, std::string_view doubt, Result* result) {
  result->reason = rules.not_ready.empty() ? doubt : rules.not_ready;
  result->certainty = doubt.empty() ? Certainty::kSure : Certainty::kUnsure;
  if (!rules.not_ready.empty()) result->certainty = Certainty::kNotReady;
}

constexpr std::string_view kNothingFamiliar = "nothing in it is familiar";

std::string_view BelowSure(const Rules& rules) {
  return rules.sure_probability == kSureProbability
             ? "the probability is below 0.9"
             : kBelowThreshold;
}

// Why the verdict is not sure; empty if it is.
std::string_view Doubt(const Rules& rules, const Scores& scores,
                       const Grounds& grounds, const Result& result) {
  if (scores.familiar == 0) return kNothingFamiliar;
  const bool spam = rules.flag && rules.flag->label == grounds.label;
  if (spam && rules.flag->threshold) {
    return result.probability < *rules.flag->threshold ? kBelowThreshold : "";
  }
  if (result.probability < rules.sure_probability) return BelowSure(rules);
  for (const Rules::Guard& guard : rules.guards) {
    if (guard.label != grounds.label &&
        result.scores[grounds.label] - result.scores[guard.label] <
            guard.lead) {
      return guard.reason;
    }
  }
  if (spam &&
      Discounted(result.score, scores.resemblance,
                 rules.flag->full_resemblance) < rules.flag->discounted_lead) {
    return kUnlikeSpam;
  }
  return {};
}

// Gives the most probable label that has reached its threshold, and returns
// true. Failing that, one that has missed its threshold makes way, if it can.
bool ApplyThresholds(const Rules& rules, Grounds* grounds, Result* result) {
  thread_local std::vector<double> standings;
  standings = result->probabilities;
  for (const Rules::Threshold& threshold : rules.thresholds) {
    double& standing = standings[threshold.label];
    standing += standing >= threshold.probability ? 2 : -2;
  }
  const size_t best = PlaceOfLargest(standings, standings.size());
  if (best != grounds->label) *grounds = Give(rules, best, result);
  if (standings[best] > 1 || best != MostProbable(*result)) {
    result->rule = Rule::kCutoff;
  }
  return standings[best] > 1;
}

bool HasThreshold(const Rules& rules, size_t label) {
  return std::ranges::find(rules.thresholds, label, &Rules::Threshold::label) !=
         rules.thresholds.end();
}

Grounds JudgeOneLabel(const Rules& rules, const Scores& scores,
                      Result* result) {
  Grounds grounds = Decide(rules, scores.values, result);
  if (UseWhatTellsMore(rules, scores, result)) {
    grounds = Give(rules, MostProbable(*result), result);
  }
  if (rules.flag && rules.flag->by_probability) {
    const std::optional<double> log_odds = WeighSpam(rules, scores, result);
    const size_t spam = rules.flag->label;
    if (log_odds || result->flagged) {
      grounds =
          Give(rules, result->flagged ? spam : MostProbable(*result), result);
    }
    if (grounds.label == spam) {
      result->log_odds = log_odds.value_or(result->log_odds);
      std::string_view doubt = kBelowThreshold;
      if (result->rule == Rule::kUnfamiliar) doubt = kUnlikeSpam;
      if (result->rule == Rule::kPriors) doubt = kNothingFamiliar;
      SetDoubt(rules, result->flagged ? "" : doubt, result);
      return grounds;
    }
    if (result->rule == Rule::kOwnReport) {
      SetDoubt(rules, "", result);
      return grounds;
    }
  }
  std::string_view doubt;
  if (!rules.thresholds.empty() && ApplyThresholds(rules, &grounds, result)) {
    if (scores.familiar == 0) doubt = kNothingFamiliar;
  } else if (HasThreshold(rules, grounds.label)) {
    doubt = kBelowThreshold;
  } else {
    doubt = Doubt(rules, scores, grounds, *result);
  }
  if (!rules.flag || rules.flag->by_probability) {
    SetDoubt(rules, doubt, result);
    return grounds;
  }
  if (rules.not_ready.empty() &&
      (!doubt.empty() || grounds.label != rules.flag->label) &&
      HeaderLead(rules, scores) >= rules.flag->header_lead) {
    grounds = Decide(rules, scores.header_values, result);
    grounds.headers_only = true;
    result->rule = Rule::kHeaders;
    doubt = {};
  }
  SetDoubt(rules, doubt, result);
  result->flagged = grounds.label == rules.flag->label &&
                    result->certainty == Certainty::kSure;
  return grounds;
}

// Each label gets a probability of its own.
void SetEachProbability(const Rules& rules, const Leaders& leaders,
                        Result* result) {
  const std::span<const double> scores = result->scores;
  std::vector<double>& probabilities = result->probabilities;
  const double mean = std::reduce(scores.begin(), scores.end()) /
                      static_cast<double>(scores.size());
  probabilities.resize(rules.labels->size());
  for (size_t i = 0; i < probabilities.size(); ++i) {
    const Regression::Vector terms =
        LabelTerms(scores[i], mean,
                   scores[i == leaders.first ? leaders.second : leaders.first]);
    const double log_odds = rules.bend.Apply(std::inner_product(
        terms.begin(), terms.end(), rules.label_curves[i].begin(), 0.0));
    probabilities[i] = -std::clamp(log_odds, -30.0, 30.0);
  }
  Exponentiate(probabilities);
  for (double& odds_against : probabilities)
    odds_against = 1 / (1 + odds_against);
}

Grounds JudgeEachLabel(const Rules& rules, const Scores& scores,
                       Result* result) {
  SetEachProbability(rules, Rank(rules, scores.values, &result->scores),
                     result);
  result->posteriors.clear();
  UseWhatTellsMore(rules, scores, result);
  const std::span<const double> probabilities = result->probabilities;
  Grounds grounds = Give(rules, MostProbable(*result), result);
  bool sure = true;
  for (const auto& [label, threshold, chosen] : rules.thresholds) {
    if (probabilities[label] < threshold) continue;
    result->given.push_back(static_cast<uint32_t>(label));
    sure = sure && (chosen || probabilities[label] >= kSureProbability);
  }
  std::ranges::sort(result->given, {}, [&](uint32_t label) {
    return std::pair(-probabilities[label], label);
  });
  std::string_view doubt = sure ? "" : "a label's probability is below 0.9";
  if (result->given.empty() && result->probability > 1 - kSureProbability) {
    doubt = "no label is probable enough";
  }
  SetDoubt(rules, scores.familiar == 0 ? kNothingFamiliar : doubt, result);

  // The rival is the best label that the document does not get.
  if (result->given.size() > 1 &&
      result->given.size() < result->scores.size()) {
    thread_local std::vector<double> others;
    others = result->scores;
    for (const uint32_t label : result->given) others[label] = kNoScore;
    grounds.rival = PlaceOfLargest(others, grounds.label);
    result->score =
        result->scores[grounds.label] - result->scores[grounds.rival];
  }
  result->scores.resize(probabilities.size());
  return grounds;
}

}  // namespace

Leaders Leaders::Of(std::span<const double> scores) {
  if (scores.size() < 2) return {};
  const size_t first = PlaceOfLargest(scores, scores.size());
  const size_t second = PlaceOfLargest(scores, first);
  return {first, second, scores[first] - scores[second]};
}

Leaders Rank(const Rules& rules, std::span<const double> values,
             std::vector<double>* scores) {
  scores->resize(rules.numbers.size());
  for (size_t i = 0; i < scores->size(); ++i) {
    (*scores)[i] = values[rules.numbers[i]] + rules.shifts[i];
  }
  return Leaders::Of(*scores);
}

Grounds Judge(const Rules& rules, const Scores& scores, Result* result) {
  if (rules.labels->empty()) {
    *result = {.reason = rules.not_ready,
               .multi_label = rules.multi_label,
               .labels = rules.labels};
    return {};
  }
  if (result->labels != rules.labels) result->labels = rules.labels;
  result->warnings = scores.warnings;
  result->rule = Rule::kScore;
  result->flagged = false;
  result->multi_label = rules.multi_label;
  result->given.clear();
  return rules.multi_label ? JudgeEachLabel(rules, scores, result)
                           : JudgeOneLabel(rules, scores, result);
}

}  // namespace tamis
