#include "model/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "tamis/settings.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr double kSureProbability = 0.9;
constexpr double kMaxStretch = 4;
constexpr double kLostHamBudget = 0.001;

// A label that feedback neglects, or that has under a tenth of the lessons of
// the largest, is protected at this rate.
constexpr double kNeglectedBudget = 0.005;
constexpr uint64_t kLopsidedRatio = 10;

constexpr double kDriftPerRootLesson = 0.15;
constexpr double kMaxDrift = 2;
constexpr double kCensoredFactor = 4;

// Lessons that a label needs before the model is ready.
uint64_t LessonsNeeded(const ModelOptions& options, std::string_view label) {
  if (options.kind == Kind::kTable) return 2;
  if (options.profile != Profile::kMail) return 5;
  return label == "ham" ? 50 : 10;
}

// A model is ready when two labels have enough; a rare third does not hold it
// back.
std::string WhatIsLacking(const Model& model, const ModelOptions& options) {
  std::map<std::string, uint64_t> lessons;
  for (const std::string& label : options.labels) lessons[label] = 0;
  for (const uint32_t c : model.active()) {
    lessons[model.labels()[c]] = model.learner().lessons()[c];
  }
  if (lessons.size() < 2 && options.labels.empty() &&
      (lessons.empty() ? options.profile == Profile::kMail
                       : lessons.contains("ham") || lessons.contains("spam"))) {
    lessons.insert({{"ham", 0}, {"spam", 0}});
  }
  std::vector<std::pair<uint64_t, std::string_view>> missing;
  for (const auto& [label, count] : lessons) {
    const uint64_t needed = LessonsNeeded(options, label);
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

void MergeNamesakes(std::vector<Explanation::Contribution>* contributions) {
  std::ranges::stable_sort(*contributions, {},
                           &Explanation::Contribution::feature);
  std::vector<Explanation::Contribution> merged;
  for (Explanation::Contribution& next : *contributions) {
    if (!merged.empty() && merged.back().feature == next.feature) {
      merged.back().weight += next.weight;
    } else {
      merged.push_back(std::move(next));
    }
  }
  *contributions = std::move(merged);
}

void Normalize(std::vector<double>* shares) {
  const double sum = std::accumulate(shares->begin(), shares->end(), 0.0);
  for (double& share : *shares) share /= sum;
}

}  // namespace

void Judge::Prepare(const Model& model, const ModelOptions& options,
                    const Feedback& feedback) {
  textbook_ = options.kind != Kind::kCorrected;
  std::vector<std::string> labels;
  for (const uint32_t c : model.active()) labels.push_back(model.labels()[c]);
  if (labels_ == nullptr || *labels_ != labels) {
    labels_ =
        std::make_shared<const std::vector<std::string>>(std::move(labels));
  }
  not_ready_ = WhatIsLacking(model, options);
  if (options.per_user && !not_ready_.empty())
    not_ready_ += ", given without a user";
  PreparePriors(model, options);
  PrepareGuards(model, options, feedback);
}

void Judge::PreparePriors(const Model& model, const ModelOptions& options) {
  std::vector<double> learned;
  for (const uint32_t c : model.active()) {
    learned.push_back(static_cast<double>(model.learner().lessons()[c]));
  }
  Normalize(&learned);
  priors_ = learned;
  shifts_.clear();
  if (options.priors == "learned") return;

  // Labels that are not listed share what is left.
  std::fill(priors_.begin(), priors_.end(), 0);
  for (const auto& [label, share] : ListedPriors(options)) {
    for (size_t i = 0; i < priors_.size(); ++i) {
      if (EqualsIgnoreCase((*labels_)[i], label)) priors_[i] = share;
    }
  }
  const double left =
      std::max(1 - std::accumulate(priors_.begin(), priors_.end(), 0.0), 1e-9) /
      static_cast<double>(std::count(priors_.begin(), priors_.end(), 0.0));
  std::replace(priors_.begin(), priors_.end(), 0.0, left);
  Normalize(&priors_);

  // The corrected kind's scores are not log odds, but nearly a multiple of
  // them.
  const Calibrator& calibrator = model.calibrator();
  const double scale =
      textbook_ ? 1 : 1 / (calibrator.LogOdds(1) - calibrator.LogOdds(0));
  for (size_t i = 0; i < priors_.size(); ++i) {
    const double assumed = options.kind == Kind::kComplement ? 1 : learned[i];
    shifts_.push_back(scale * std::log(priors_[i] / assumed));
  }
}

void Judge::PrepareGuards(const Model& model, const ModelOptions& options,
                          const Feedback& feedback) {
  guards_.clear();
  const std::string_view one_sided = feedback.one_sided;
  // Until a replay, such lessons pull all scores their way, and there is no
  // recent lesson of another label to measure that by.
  const double drift = std::min(
      kDriftPerRootLesson * std::sqrt(static_cast<double>(feedback.unreplayed)),
      kMaxDrift);
  const std::vector<uint64_t>& lessons = model.learner().lessons();
  const bool filter = std::ranges::count(*labels_, "ham") > 0 &&
                      std::ranges::count(*labels_, "spam") > 0;
  for (const uint32_t c : model.active()) {
    const std::string& label = model.labels()[c];
    const auto guard = [&](double rate, std::string reason) {
      // A routine job learns what the filter let through, so its lessons lack
      // the very ones that were lost.
      if (2 * feedback.automatic > lessons[c]) rate /= kCensoredFactor;
      const bool neglected = !one_sided.empty() && label != one_sided;
      guards_.push_back(
          {c, model.calibrator().SafeLead(c, rate) + (neglected ? drift : 0),
           std::move(reason)});
    };
    double budget = filter && label == "ham" ? kLostHamBudget : 0;
    for (const auto& [name, rate] : options.protect) {
      if (EqualsIgnoreCase(name, label)) budget = rate;
    }
    if (budget > 0) {
      guard(budget, fmt::format("not clear enough to keep lost {} within {:g}%",
                                label, 100 * budget));
    } else if (labels_->size() > 2 && lessons[c] < kLopsidedRatio * 2) {
      // Among many labels, one that is new must not make all verdicts unsure.
    } else if (!one_sided.empty() && label != one_sided) {
      guard(kNeglectedBudget,
            fmt::format("feedback is one-sided; needs more {}", label));
    } else if (labels_->size() == 2 &&
               lessons[c] * kLopsidedRatio < std::ranges::max(lessons)) {
      guard(kNeglectedBudget,
            fmt::format("lessons are lopsided; needs more {}", label));
    }
  }
}

Model::Leaders Judge::Decide(const Model& model, const Features& features,
                             Result* result) const {
  const std::vector<uint32_t>& active = model.active();
  if (result->labels != labels_) result->labels = labels_;
  if (active.empty()) {
    *result = {.reason = not_ready_, .labels = labels_};
    return {};
  }
  thread_local Scores scores;
  model.Score(features, &scores);
  for (size_t i = 0; i < shifts_.size(); ++i) {
    scores.values[active[i]] += shifts_[i];
  }
  const Model::Leaders leaders = Model::Lead(scores, active);
  result->label = model.labels()[leaders.first];
  result->score = leaders.lead;
  Calibrate(model, scores, leaders, result);

  result->posteriors.clear();
  if (textbook_) {
    for (const uint32_t c : active) {
      result->posteriors.push_back(
          std::exp(scores.values[c] - scores.values[leaders.first]));
    }
    Normalize(&result->posteriors);
  }

  if (!not_ready_.empty()) {
    result->certainty = Certainty::kNotReady;
    result->reason = not_ready_;
  } else {
    result->reason = Doubt(scores, leaders, result->probability);
    result->certainty =
        result->reason.empty() ? Certainty::kSure : Certainty::kUnsure;
  }
  return leaders;
}

// The calibrator gives the leader's probability. The others share the rest, in
// the order of their scores.
void Judge::Calibrate(const Model& model, const Scores& scores,
                      const Model::Leaders& leaders, Result* result) {
  const std::vector<uint32_t>& active = model.active();
  std::vector<double>& probabilities = result->probabilities;
  probabilities.resize(active.size());
  if (active.size() == 1) {
    result->probability = probabilities[0] = 1;
    // Laplace's rule of succession: the odds that the next is more of the same.
    result->score = result->log_odds =
        std::log1p(static_cast<double>(model.learner().lessons()[active[0]]));
    return;
  }
  const Calibrator& calibrator = model.calibrator();
  double log_odds = calibrator.LogOdds(leaders.lead);
  const double slope =
      active.size() == 2
          ? 0
          : (calibrator.LogOdds(leaders.lead + 1) - calibrator.LogOdds(0)) /
                (leaders.lead + 1);
  double others = 0;
  for (size_t i = 0; i < active.size(); ++i) {
    const double gap = scores.values[active[i]] - scores.values[leaders.second];
    probabilities[i] = active[i] == leaders.first ? 0 : std::exp(slope * gap);
    others += probabilities[i];
  }
  // The leader stays ahead of the second, and by no more than its lead can
  // mean, so that labels which tie share alike.
  if (active.size() > 2) {
    const double level = -std::log(others);
    log_odds =
        std::clamp(log_odds, level + slope * leaders.lead / kMaxStretch,
                   level + std::max(slope, 1.0) * leaders.lead * kMaxStretch);
  }
  const double odds_against = std::exp(-log_odds);
  result->log_odds = log_odds;
  result->probability = 1 / (1 + odds_against);
  const double share = odds_against * result->probability / others;
  for (size_t i = 0; i < active.size(); ++i) {
    probabilities[i] = active[i] == leaders.first ? result->probability
                                                  : probabilities[i] * share;
  }
}

std::string_view Judge::Doubt(const Scores& scores,
                              const Model::Leaders& leaders,
                              double probability) const {
  if (scores.familiar == 0) return "nothing in it is familiar";
  if (probability < kSureProbability) return "the probability is below 0.9";
  for (const Guard& guard : guards_) {
    if (guard.label != leaders.first &&
        scores.values[leaders.first] - scores.values[guard.label] <
            guard.lead) {
      return guard.reason;
    }
  }
  return {};
}

Explanation Judge::Explain(const Model& model, const Features& features,
                           std::span<const std::string> names) const {
  Explanation explanation;
  const Model::Leaders leaders = Decide(model, features, &explanation.result);
  explanation.prior = explanation.result.score;
  if (model.active().size() < 2) return explanation;
  explanation.rival = model.labels()[leaders.second];
  model.learner().Explain(features, names, leaders.first, leaders.second,
                          model.active(), &explanation);
  if (!explanation.columns.empty()) explanation.priors = priors_;

  // What an empty document scores.
  Scores blank;
  model.Score({}, &blank);
  for (size_t i = 0; i < shifts_.size(); ++i) {
    blank.values[model.active()[i]] += shifts_[i];
  }
  explanation.prior =
      blank.values[leaders.first] - blank.values[leaders.second];
  MergeNamesakes(&explanation.contributions);
  std::ranges::stable_sort(explanation.contributions, {}, [](const auto& item) {
    return -std::abs(item.weight);
  });
  return explanation;
}

}  // namespace tamis
