#include "model/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "model/flag.h"
#include "model/recipe.h"
#include "tamis/settings.h"
#include "text/label_key.h"

namespace tamis {
namespace {

// A label that feedback neglects, or that has under a tenth of the lessons of
// the other, is protected at this rate.
constexpr double kNeglectedShare = 0.002;
constexpr uint64_t kLopsidedRatio = 10;

constexpr double kLeastThreshold = 0.1;

// With little ham, more of the weakest spam is given up: this share for each
// unit of Caution(), up to so many units.
constexpr double kMissedPerCaution = 0.03;
constexpr double kMaxMissedCaution = 3;

// No lead comes near this. It stands for a guard that cannot be cleared.
constexpr double kMaxLead = 1e6;

// One label that has shared lessons.
struct LabelState {
  std::string_view name;
  uint32_t number;
  uint64_t lessons, weight;
};

// The value that `shares` has for a label, whatever its case.
std::optional<double> ShareOf(const std::map<std::string, double>& shares,
                              std::string_view label) {
  for (const auto& [name, share] : shares) {
    if (LabelKey(name) == LabelKey(label)) return share;
  }
  return std::nullopt;
}

// Lessons that a label needs before the model is ready.
uint64_t LessonsNeeded(const ModelOptions& options, std::string_view label) {
  if (options.kind == Kind::kTable) return 2;
  if (options.profile != Profile::kMail) return 5;
  return label == kHam ? 50 : 10;
}

// A model is ready when two labels have enough; a rare third does not hold it
// back.
std::string WhatIsLacking(std::span<const LabelState> labels,
                          const ModelOptions& options) {
  std::map<std::string_view, uint64_t> lessons;
  for (const std::string& label : options.labels) lessons[label] = 0;
  for (const LabelState& label : labels) lessons[label.name] = label.lessons;
  if (lessons.size() < 2 && options.labels.empty() &&
      (lessons.empty() ? options.profile == Profile::kMail
                       : lessons.contains(kHam) || lessons.contains(kSpam))) {
    lessons.insert({{kHam, 0}, {kSpam, 0}});
  }
  std::vector<std::pair<uint64_t, std::string_view>> missing;
  for (const auto& [label, count] : lessons) {
    const uint64_t needed = LessonsNeeded(options, label);
    missing.emplace_back(needed - std::min(needed, count),
                         label.empty() ? "without a label" : label);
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

const LabelRecord& RecordOf(const Experience& experience, uint32_t number) {
  static const LabelRecord kNone;
  return number < experience.records.size() ? experience.records[number]
                                            : kNone;
}

void Normalize(std::vector<double>* shares) {
  const double sum = std::accumulate(shares->begin(), shares->end(), 0.0);
  for (double& share : *shares) share /= sum;
}

void SetPriors(std::span<const LabelState> labels, const Experience& experience,
               const ModelOptions& options, Rules* rules) {
  // The corrected kind's scores are not log odds, but nearly a multiple of
  // them.
  const Curve& curve = rules->curve;
  const double scale =
      rules->posteriors ? 1 : 1 / (curve.LogOdds(1) - curve.LogOdds(0));
  const double share = TuningOf(options).emphasis_share;
  std::vector<double> learned;
  for (const LabelState& label : labels) {
    learned.push_back(InLessons(label.weight) /
                      InLessons(experience.labels.weight()));
    rules->shifts.push_back(scale * share *
                            RecordOf(experience, label.number).emphasis);
  }
  std::vector<double>& priors = rules->priors = learned;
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

  for (size_t i = 0; i < priors.size(); ++i) {
    const double assumed = options.kind == Kind::kComplement
                               ? 1
                               : std::pow(learned[i], 1 - experience.chosen);
    rules->shifts[i] += scale * std::log(priors[i] / assumed);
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

const LeadHistogram& LeadsOf(const HeldOut& held_out, uint32_t number) {
  static const LeadHistogram kNone;
  return number < held_out.by_label.size() ? held_out.by_label[number] : kNone;
}

// What the lack of ham lessons adds to the largest lead that spam may need.
double Caution(uint64_t ham_lessons, const FlagPolicy& policy) {
  return policy.caution *
         std::max(1 / static_cast<double>(ham_lessons) - 1 / policy.ample_ham,
                  0.0);
}

// The lead that guards ham, unless the options protect it.
double HamGuard(const LabelState& ham, const HeldOut& held_out,
                const FlagPolicy& policy) {
  return std::clamp(LeadsOf(held_out, ham.number).SafeLead(policy.lost_share),
                    policy.min_lead,
                    policy.max_lead + Caution(ham.lessons, policy));
}

void SetGuards(std::span<const LabelState> labels, const Experience& experience,
               const ModelOptions& options, Rules* rules) {
  const FlagPolicy policy = FlagPolicyOf(options);
  for (size_t i = 0; i < labels.size(); ++i) {
    const LeadHistogram& leads = LeadsOf(experience.held_out, labels[i].number);
    const auto protection = [&](double share) {
      return fmt::format("not clear enough to keep lost {} within {:g}%",
                         labels[i].name, 100 * share);
    };
    if (const auto share = ShareOf(options.protect, labels[i].name)) {
      rules->guards.push_back({i, leads.SafeLead(*share), protection(*share)});
    } else if (rules->flag && labels[i].name == kHam) {
      rules->guards.push_back({i,
                               HamGuard(labels[i], experience.held_out, policy),
                               protection(policy.lost_share)});
    } else if (std::string reason =
                   GuardReason(labels, i, experience.one_sided);
               !reason.empty()) {
      rules->guards.push_back(
          {i, leads.SafeLead(kNeglectedShare), std::move(reason)});
    }
  }
}

// REQUIRES: the guards are set.
void SetFlagBars(const Experience& experience, const ModelOptions& options,
                 Rules* rules) {
  const HeldOut& held_out = experience.held_out;
  const uint32_t ham = experience.labels.ham();
  const FlagPolicy policy = FlagPolicyOf(options);
  Rules::Flag& flag = *rules->flag;
  flag.by_probability = policy.by_probability;
  flag.lead = rules->curve.LeadFor(kSureProbability);
  if (policy.only_ham_raises_lead) {
    flag.lead = std::clamp(LeadsOf(held_out, ham).SafeLead(policy.lost_share),
                           std::min(policy.min_lead, flag.lead), flag.lead);
  }
  double ham_lead = flag.lead;
  bool protects = false;
  for (const Rules::Guard& guard : rules->guards) {
    if (guard.label == flag.label) continue;
    const std::string& name = (*rules->labels)[guard.label];
    flag.lead = std::clamp(guard.lead, flag.lead, kMaxLead);
    if (name == kHam) ham_lead = std::max(ham_lead, guard.lead);
    protects = protects || ShareOf(options.protect, name);
  }
  if (policy.missed_share == 0 ||
      (!flag.by_probability &&
       (flag.threshold || ShareOf(options.protect, kHam)))) {
    return;
  }
  flag.full_resemblance = policy.full_resemblance;
  double missed_share = policy.missed_share;
  if (flag.by_probability) {
    const double caution =
        Caution(experience.labels[ham].counts.lessons, policy);
    missed_share += kMissedPerCaution * std::min(caution, kMaxMissedCaution);
  }
  flag.discounted_lead = std::min(held_out.discounted.Quantile(missed_share),
                                  policy.max_discounted_lead);
  // The rate that a user has asked for is a promise about whole messages.
  if (protects && flag.by_probability) return;
  flag.header_lead = std::max({held_out.headers.Quantile(policy.header_share),
                               policy.min_header_lead, ham_lead});
  flag.vetoing_body_lead = policy.vetoing_body_lead;
}

// For each label of a multi-label model, by its place. With calibrated
// probabilities, the threshold with the best F1 is half of that F1 (Lipton,
// Elkan and Narayanaswamy, 2014), which is far steadier than the place where a
// few lessons happen to reach it. A label's own F1 serves the mean over labels,
// and that of all labels together serves the count of right answers, so each
// decides half.
std::vector<double> LearnedThresholds(const Experience& experience,
                                      const Rules& rules) {
  std::vector<double> thresholds;
  double sum = 0;
  double support = 0;
  for (size_t i = 0; i < rules.labels->size(); ++i) {
    const LabelRecord& record = RecordOf(experience, rules.numbers[i]);
    sum += thresholds.emplace_back(record.BestF1()) * record.support();
    support += record.support();
  }
  const double overall = support > 0 ? sum / support : 1;
  for (double& f1 : thresholds)
    f1 = std::max((f1 + overall) / 4, kLeastThreshold);
  return thresholds;
}

void SetThresholds(const Experience& experience, const ModelOptions& options,
                   Rules* rules) {
  if (!rules->multi_label && options.thresholds.empty() &&
      options.precisions.empty()) {
    return;
  }
  const std::vector<double> learned = LearnedThresholds(experience, *rules);
  for (size_t i = 0; i < rules->labels->size(); ++i) {
    const std::string& name = (*rules->labels)[i];
    const LabelRecord& record = RecordOf(experience, rules->numbers[i]);
    std::optional<double> chosen = ShareOf(options.thresholds, name);
    if (const auto precision = ShareOf(options.precisions, name)) {
      chosen = record.ThresholdFor(*precision);
    }
    if (rules->multi_label) {
      if (!chosen) chosen = options.threshold;
      rules->label_curves.push_back(record.curve);
      rules->bend = RecordOf(experience, 0).bend;
      rules->thresholds.push_back(
          {i, chosen.value_or(learned[i]), chosen.has_value()});
    } else if (chosen) {
      rules->thresholds.push_back({i, *chosen, true});
      if (rules->flag && rules->flag->label == i)
        rules->flag->threshold = chosen;
    }
  }
}

}  // namespace

Curve ExpectedCurve(Kind kind) {
  if (kind == Kind::kCorrected) return {.linear = 1};
  if (kind == Kind::kTable) return {.linear = 0.3, .logarithmic = 0.7};
  return {.logarithmic = 1.2};
}

Rules MakeRules(const Experience& experience, const ModelOptions& options) {
  const LabelBook& book = experience.labels;
  const HeldOut& held_out = experience.held_out;
  std::vector<LabelState> labels;
  for (const uint32_t c : book.Active()) {
    labels.push_back(
        {book[c].name, c, book[c].counts.lessons, book[c].counts.weight});
  }
  if (!labels.empty() && labels[0].name.empty()) {
    std::rotate(labels.begin(), labels.begin() + 1, labels.end());
  }
  Rules rules;
  std::vector<std::string> names;
  for (const LabelState& label : labels) {
    if (!label.name.empty()) names.emplace_back(label.name);
    rules.numbers.push_back(label.number);
  }
  rules.labels = std::make_shared<std::vector<std::string>>(std::move(names));
  rules.not_ready = WhatIsLacking(labels, options);
  if (options.per_user && !rules.not_ready.empty()) {
    rules.not_ready += ", given without a user";
  }
  rules.posteriors = options.kind != Kind::kCorrected;
  rules.multi_label = options.multi_label;
  const bool earlier = RecipeOf(options).earlier;
  rules.falls_back = !earlier;
  rules.max_stretch = RecipeOf(options).max_stretch;
  // Laplace's rule of succession: the odds that the next is more of the same.
  if (labels.size() == 1) {
    rules.lone_log_odds = std::log1p(static_cast<double>(labels[0].lessons));
  }
  // Lessons that were chosen for being mistakes would make every verdict a
  // toss.
  rules.curve =
      experience.chosen > 0.5
          ? ExpectedCurve(options.kind)
          : Calibrate(experience.only_probes ? held_out.probes : held_out.all,
                      ExpectedCurve(options.kind), labels.size() <= 2);
  SetPriors(labels, experience, options, &rules);

  const auto place_of = [&](uint32_t number) -> size_t {
    return std::ranges::find(rules.numbers, number) - rules.numbers.begin();
  };
  if (!options.multi_label &&
      std::max(place_of(book.ham()), place_of(book.spam())) < labels.size()) {
    rules.flag = {.label = place_of(book.spam()),
                  .threshold = options.threshold};
  } else if (!earlier) {
    rules.sure_probability = options.threshold.value_or(kSureProbability);
  }
  SetThresholds(experience, options, &rules);
  if (!options.multi_label) SetGuards(labels, experience, options, &rules);
  if (rules.flag) SetFlagBars(experience, options, &rules);
  return rules;
}

void DescribeRules(const Rules& rules, const Experience& experience,
                   ModelInfo* info) {
  info->not_ready = rules.not_ready;
  for (const Rules::Threshold& threshold : rules.thresholds) {
    info->cutoffs[(*rules.labels)[threshold.label]] =
        RecordOf(experience, rules.numbers[threshold.label])
            .At(threshold.probability);
  }
  if (!rules.flag || !rules.not_ready.empty()) return;
  const Rules::Flag& flag = *rules.flag;
  const HeldOut& held_out = experience.held_out;
  const double strictness = Strictness(rules);
  // The share of its bar that the discounted lead needs, as in flag.cc.
  const double share = flag.by_probability
                           ? std::max(strictness, std::sqrt(strictness))
                           : strictness;
  info->flagging = {
      .threshold = FlagThreshold(rules),
      .expected_share = std::min(
          LeadsOf(held_out, rules.numbers[flag.label])
              .ShareFrom(strictness * flag.lead),
          held_out.discounted.ShareFrom(flag.discounted_lead > 0
                                            ? share * flag.discounted_lead
                                            : flag.discounted_lead))};
}

}  // namespace tamis
