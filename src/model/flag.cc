#include "model/flag.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace tamis {
namespace {

// Headers show six decimals, and a rule on those must agree with the flag.
constexpr double kLastDecimal = 1e-6;
constexpr double kRescuedProbability = 0.05;

// The log odds of spam for a positive lead. Past the bar they grow as the
// model's curve says, and short of it they fall to even in proportion.
double LogOdds(const Rules& rules, double lead) {
  const double own = rules.curve.LogOdds(lead) - rules.curve.offset;
  const double bar = rules.curve.LogOdds(rules.flag->lead) - rules.curve.offset;
  const double sure = Logit(kSureProbability);
  return own < bar ? sure * own / bar : sure + own - bar;
}

// A lead that is at the bar when the plain and the discounted lead both clear
// theirs. It falls steeply where the discounted lead does not, so that a lower
// threshold gives up little of the protection of unfamiliar ham.
double LeadOfFamiliar(const Rules::Flag& flag, double lead,
                      double resemblance) {
  if (flag.discounted_lead <= 0) return lead;
  const double share = Discounted(lead, resemblance, flag.full_resemblance) /
                       flag.discounted_lead;
  return std::min(lead, flag.lead * share * std::min(share, 1.0));
}

// The other labels share what is left, as they did.
void SetProbability(size_t spam, double log_odds, Result* result) {
  std::vector<double>& probabilities = result->probabilities;
  probabilities[spam] = 0;
  double others = std::reduce(probabilities.begin(), probabilities.end());
  if (others == 0) {
    std::ranges::fill(probabilities, 1);
    others = static_cast<double>(probabilities.size() - 1);
  }
  const double left = Sigmoid(-log_odds);
  for (double& probability : probabilities) {
    probability = probability / others * left;
  }
  probabilities[spam] = Sigmoid(log_odds);
}

}  // namespace

double Discounted(double lead, double resemblance, double full_resemblance) {
  const double share = std::clamp(resemblance / full_resemblance, 0.0, 1.0);
  return lead > 0 ? lead * share * share : lead;
}

double HeaderLead(const Rules& rules, const Scores& scores) {
  constexpr double kNone = -std::numeric_limits<double>::infinity();
  if (scores.header_values.empty()) return kNone;
  thread_local std::vector<double> headers;
  thread_local std::vector<double> body;
  const size_t spam = rules.flag->label;
  const double lead =
      Rank(rules, scores.header_values, &headers).LeadOf(spam, headers);
  if (lead < rules.flag->header_lead) return kNone;
  Rank(rules, scores.values, &body);
  for (size_t i = 0; i < body.size(); ++i) body[i] -= headers[i];
  const double body_lead = Leaders::Of(body).LeadOf(spam, body);
  if (body_lead <= rules.flag->vetoing_body_lead) return kNone;
  return lead;
}

double FlagThreshold(const Rules& rules) {
  const Rules::Flag& flag = *rules.flag;
  if (flag.threshold) return *flag.threshold;
  if (flag.by_probability) return kSureProbability;
  return Sigmoid(
      rules.curve.LogOdds(std::max(flag.lead, flag.discounted_lead)));
}

double Strictness(const Rules& rules) {
  const Rules::Flag& flag = *rules.flag;
  if (!flag.threshold) return 1;
  double probability = std::min(*flag.threshold, 1 - kLastDecimal);
  if (flag.by_probability) {
    // The inverse of LogOdds().
    const double bar = rules.curve.LogOdds(flag.lead) - rules.curve.offset;
    const double sure = Logit(kSureProbability);
    const double wanted = Logit(probability);
    probability =
        Sigmoid(rules.curve.offset +
                (wanted < sure ? bar * wanted / sure : bar + wanted - sure));
  }
  return rules.curve.LeadFor(probability) / flag.lead;
}

std::optional<double> WeighSpam(const Rules& rules, const Scores& scores,
                                Result* result) {
  const Rules::Flag& flag = *rules.flag;
  const double threshold = FlagThreshold(rules);
  const auto reaches = [&](double log_odds) {
    return Sigmoid(log_odds) >= threshold;
  };
  const double lead =
      Leaders::Of(result->scores).LeadOf(flag.label, result->scores);
  const bool by_score = result->rule == Rule::kScore;
  std::optional<double> log_odds;
  if (by_score && lead > 0) {
    log_odds = LogOdds(rules, LeadOfFamiliar(flag, lead, scores.resemblance));
    if (!reaches(*log_odds) && reaches(LogOdds(rules, lead))) {
      result->rule = Rule::kUnfamiliar;
    }
  }
  if (const double header_lead = HeaderLead(rules, scores);
      by_score && header_lead >= flag.header_lead) {
    const double by_headers =
        LogOdds(rules, flag.lead + header_lead - flag.header_lead);
    if (!log_odds || !reaches(*log_odds)) result->rule = Rule::kHeaders;
    log_odds = std::max(log_odds.value_or(0), by_headers);
  }

  double probability =
      log_odds ? Sigmoid(*log_odds) : result->probabilities[flag.label];
  const bool ready = rules.not_ready.empty();
  result->flagged = ready && scores.familiar > 0 && probability >= threshold;
  if (scores.report == Scores::Report::kJunked
          ? ready && !result->flagged
          : scores.report == Scores::Report::kRescued &&
                probability >= std::min(threshold, 0.5)) {
    result->flagged = scores.report == Scores::Report::kJunked;
    result->rule = Rule::kOwnReport;
    probability = result->flagged
                      ? std::min((1 + threshold) / 2, 1.0)
                      : std::min(kRescuedProbability, threshold / 2);
    log_odds = Logit(probability);
  } else if (!result->flagged && probability > threshold - kLastDecimal) {
    probability = std::max(threshold - kLastDecimal, 0.0);
    log_odds = Logit(probability);
  }
  if (log_odds) {
    SetProbability(flag.label, *log_odds, result);
    result->probabilities[flag.label] = probability;
  }
  return log_odds;
}

}  // namespace tamis
