#include "model/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "tamis/settings.h"
#include "text/normalizer.h"

namespace tamis {
namespace {

// A label that feedback neglects, or that has under a tenth of the lessons of
// the other, is protected at this rate.
constexpr double kNeglectedShare = 0.002;
constexpr uint64_t kLopsidedRatio = 10;

// The value that `shares` has for a label, whatever its case.
std::optional<double> ShareOf(const std::map<std::string, double>& shares,
                              std::string_view label) {
  for (const auto& [name, share] : shares) {
    if (FoldCase(name) == FoldCase(label)) return share;
  }
  return std::nullopt;
}

// Lessons that a label needs before the model is ready.
uint64_t LessonsNeeded(const ModelOptions& options, const FlagPolicy& policy,
                       std::string_view label) {
  if (options.kind == Kind::kTable) return 2;
  if (options.profile != Profile::kMail) return 5;
  return label == policy.kept ? 50 : 10;
}

// A model is ready when two labels have enough; a rare third does not hold it
// back.
std::string WhatIsLacking(std::span<const LabelState> labels,
                          const ModelOptions& options,
                          const FlagPolicy& policy) {
  std::map<std::string_view, uint64_t> lessons;
  for (const std::string& label : options.labels) lessons[label] = 0;
  for (const LabelState& label : labels) lessons[label.name] = label.lessons;
  if (lessons.size() < 2 && options.labels.empty() &&
      (lessons.empty() ? options.profile == Profile::kMail
                       : lessons.contains(policy.kept) ||
                             lessons.contains(policy.flagged))) {
    lessons.insert({{policy.kept, 0}, {policy.flagged, 0}});
  }
  std::vector<std::pair<uint64_t, std::string_view>> missing;
  for (const auto& [label, count] : lessons) {
    const uint64_t needed = LessonsNeeded(options, policy, label);
    missing.emplace_back(needed - std::min(needed, count), label);
  }
  if (missing.empty()) return "needs lessons of at least two labels";
  if (missing.size() == 1) {
    return fmt::format("needs lessons of a label other than {}",
                       missing[0].second);
  }
  std::partial_sort(missing.begin(), missing.begin() + 2, missing.end());
  missing.resize(2);
  std::ranges::sort(missing, {}, [](const auto& item) { return item.second; });
  std::string lacking;
  for (const auto& [count, label] : missing) {
    if (count == 0) continue;
    lacking += fmt::format("{} {} more {}", lacking.empty() ? "needs" : " and",
                           count, label);
  }
  return lacking;
}

void Normalize(std::vector<double>* shares) {
  const double sum = std::accumulate(shares->begin(), shares->end(), 0.0);
  for (double& share : *shares) share /= sum;
}

void SetPriors(std::span<const LabelState> labels, const ModelOptions& options,
               Rules* rules) {
  std::vector<double> learned;
  for (const LabelState& label : labels) {
    learned.push_back(static_cast<double>(label.lessons));
  }
  Normalize(&learned);
  std::vector<double>& priors = rules->priors = learned;
  rules->shifts.assign(labels.size(), 0);
  if (options.priors == "learned") return;

  // Labels that are not listed share what is left.
  const std::map<std::string, double> listed = ListedPriors(options);
  for (size_t i = 0; i < priors.size(); ++i) {
    priors[i] = ShareOf(listed, labels[i].name).value_or(0);
  }
  const double left =
      std::max(1 - std::accumulate(priors.begin(), priors.end(), 0.0), 1e-9) /
      static_cast<double>(std::count(priors.begin(), priors.end(), 0.0));
  std::replace(priors.begin(), priors.end(), 0.0, left);
  Normalize(&priors);

  // The corrected kind's scores are not log odds, but nearly a multiple of
  // them.
  const Curve& curve = rules->curve;
  const double scale =
      rules->posteriors ? 1 : 1 / (curve.LogOdds(1) - curve.LogOdds(0));
  for (size_t i = 0; i < priors.size(); ++i) {
    const double assumed = options.kind == Kind::kComplement ? 1 : learned[i];
    rules->shifts[i] = scale * std::log(priors[i] / assumed);
  }
}

// The guard of a label that neither the policy nor the options name.
std::string GuardReason(std::span<const LabelState> labels, size_t place,
                        std::string_view one_sided) {
  const LabelState& label = labels[place];
  // Among many labels, one that is new must not make all verdicts unsure.
  if (labels.size() > 2 && label.lessons < 2 * kLopsidedRatio) return {};
  if (!one_sided.empty() && label.name != one_sided) {
    return fmt::format("feedback is one-sided; needs more {}", label.name);
  }
  if (labels.size() == 2 &&
      label.lessons * kLopsidedRatio < labels[1 - place].lessons) {
    return fmt::format("lessons are lopsided; needs more {}", label.name);
  }
  return {};
}

// Sets the flag's bars, and returns the lead that guards the kept label.
double SetFlagBars(const LabelState& kept, const HeldOut& held_out,
                   const FlagPolicy& policy, Rules* rules) {
  const double caution =
      policy.caution * std::max(1 / static_cast<double>(kept.lessons) -
                                    1 / policy.ample_kept_lessons,
                                0.0);
  const double lead =
      std::clamp(held_out.by_label[kept.number].SafeLead(policy.lost_share),
                 policy.min_lead, policy.max_lead + caution);
  Rules::Flag& flag = *rules->flag;
  if (flag.threshold || policy.missed_share == 0) return lead;
  flag.full_resemblance = policy.full_resemblance;
  flag.discounted_lead =
      std::min(held_out.discounted.Quantile(policy.missed_share),
               policy.max_discounted_lead);
  flag.header_lead = std::max({held_out.headers.Quantile(policy.header_share),
                               policy.min_header_lead, lead,
                               rules->curve.LeadFor(kSureProbability)});
  return lead;
}

}  // namespace

Curve ExpectedCurve(Kind kind) {
  if (kind == Kind::kCorrected) return {.linear = 1};
  if (kind == Kind::kTable) return {.linear = 0.3, .logarithmic = 0.7};
  return {.logarithmic = 1.2};
}

Rules MakeRules(std::span<const LabelState> labels, const HeldOut& held_out,
                std::string_view one_sided, const ModelOptions& options,
                const FlagPolicy& policy) {
  Rules rules;
  std::vector<std::string> names;
  for (const LabelState& label : labels) {
    names.emplace_back(label.name);
    rules.numbers.push_back(label.number);
  }
  rules.labels = std::make_shared<std::vector<std::string>>(std::move(names));
  rules.not_ready = WhatIsLacking(labels, options, policy);
  if (options.per_user && !rules.not_ready.empty()) {
    rules.not_ready += ", given without a user";
  }
  rules.posteriors = options.kind != Kind::kCorrected;
  // Laplace's rule of succession: the odds that the next is more of the same.
  if (labels.size() == 1) {
    rules.lone_log_odds = std::log1p(static_cast<double>(labels[0].lessons));
  }
  rules.curve = Calibrate(held_out.only_probes ? held_out.probes : held_out.all,
                          ExpectedCurve(options.kind), labels.size() <= 2);
  SetPriors(labels, options, &rules);

  const auto place_of = [&](std::string_view name) -> size_t {
    return std::ranges::find(labels, name, &LabelState::name) - labels.begin();
  };
  const size_t kept = place_of(policy.kept);
  if (const size_t flagged = place_of(policy.flagged);
      std::max(kept, flagged) < labels.size()) {
    rules.flag = {flagged, options.threshold};
  }
  for (size_t i = 0; i < labels.size(); ++i) {
    const LeadHistogram& leads = held_out.by_label[labels[i].number];
    const auto protection = [&](double share) {
      return fmt::format("not clear enough to keep lost {} within {:g}%",
                         labels[i].name, 100 * share);
    };
    if (const auto share = ShareOf(options.protect, labels[i].name)) {
      rules.guards.push_back({i, leads.SafeLead(*share), protection(*share)});
    } else if (rules.flag && i == kept) {
      rules.guards.push_back({i,
                              SetFlagBars(labels[i], held_out, policy, &rules),
                              protection(policy.lost_share)});
    } else if (std::string reason = GuardReason(labels, i, one_sided);
               !reason.empty()) {
      rules.guards.push_back(
          {i, leads.SafeLead(kNeglectedShare), std::move(reason)});
    }
  }
  return rules;
}

Flagging DescribeFlag(const Rules& rules, const HeldOut& held_out) {
  const Rules::Flag& flag = *rules.flag;
  double lead = rules.curve.LeadFor(flag.threshold.value_or(kSureProbability));
  for (const Rules::Guard& guard : rules.guards) {
    if (!flag.threshold && guard.label != flag.label) {
      lead = std::max(lead, guard.lead);
    }
  }
  const double log_odds =
      rules.curve.LogOdds(std::min(std::max(lead, flag.discounted_lead), 1e6));
  return {.threshold = flag.threshold.value_or(1 / (1 + std::exp(-log_odds))),
          .expected_share = std::min(
              held_out.by_label[rules.numbers[flag.label]].ShareFrom(lead),
              held_out.discounted.ShareFrom(flag.discounted_lead))};
}

}  // namespace tamis
