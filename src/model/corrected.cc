#include "model/corrected.h"

#include <algorithm>
#include <numeric>

#include "model/fit.h"
#include "model/footprint.h"
#include "model/resemblance.h"
#include "model/steps.h"
#include "tamis/settings.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Explanations of mail group the features that over 1/N of the lessons have.
// N is smaller for the body, whose words a reader knows.
constexpr std::array<uint64_t, kSections> kCommonPart = {2, 10};
constexpr uint64_t kMinCommonLessons = 5;

constexpr size_t kFolds = 10;
// So many lessons are enough to tell how much of a new document is unfamiliar.
constexpr size_t kMeasuredLessons = 300;

// The samples that come before any guesses.
std::span<const Sample> WithoutGuesses(std::span<const Sample> samples) {
  return {samples.begin(),
          std::ranges::find(samples, Origin::kGuess, &Sample::origin)};
}

}  // namespace

CorrectedLearner::CorrectedLearner(const ModelOptions& options,
                                   const LabelBook* labels)
    : CorrectedLearner(TuningOf(options), Alpha(options),
                       options.profile == Profile::kMail, labels) {}

CorrectedLearner::CorrectedLearner(const Tuning& tuning, double alpha,
                                   bool mail, const LabelBook* labels)
    : alpha_(alpha),
      mail_(mail),
      labels_(*labels),
      formula_(tuning, alpha, {}),
      bytes_per_feature_(FeatureBytes(1, 1)) {}

void CorrectedLearner::Fit(std::span<const Sample> samples,
                           const FitOptions& options) {
  Prepare();
  FitOnce(samples, {options.spare_bytes, options.stop,
                    [&](size_t place, Scores* scores) {
                      AddPriors(scores);
                      options.held_out(place, scores);
                    }});
  if (options.stop.stop_requested()) return;
  unfamiliar_ = MeasureUnfamiliar(WithoutGuesses(samples));
  const Tuning& tuning = formula_.tuning();
  // With guesses, the counts outweigh the steps, and the folds would be slow.
  const size_t count = samples.size();
  // Beside a starter, even the scores of a few lessons set its weight.
  const bool has_starter = std::ranges::any_of(
      labels_.all(),
      [](const auto& label) { return label.counts.starter > 0; });
  if (count >= (has_starter ? 2 : 2 * kFolds) &&
      samples.back().origin != Origin::kGuess &&
      count < std::min(tuning.few_lessons_per_label * labels_.size(),
                       tuning.few_lessons)) {
    CrossValidate(samples, options);
  }
}

// Gives the lessons new held-out scores, from models that really lack them.
void CorrectedLearner::CrossValidate(std::span<const Sample> samples,
                                     const FitOptions& options) const {
  const size_t count = samples.size();
  Scores scores;
  for (size_t fold = 0; fold < std::min(kFolds, count); ++fold) {
    std::vector<Trace> traces(samples.size());
    std::vector<Sample> others;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (i % kFolds == fold) continue;
      others.emplace_back(samples[i]).trace = &traces[i];
    }
    CorrectedLearner part(formula_.tuning(), alpha_, mail_, &labels_);
    part.FitOnce(others, {options.spare_bytes, options.stop});
    if (options.stop.stop_requested()) return;
    for (size_t i = fold; i < count; i += kFolds) {
      part.Score(samples[i].features, &scores);
      const double lowest = std::ranges::min(scores.values);
      for (size_t c = 0; c < labels_.size(); ++c) {
        // The fold has taken all the lessons of this label.
        if (part.sizes_[c][kBody] == 0 && sizes_[c][kBody] > 0)
          scores.values[c] = lowest - 1;
      }
      samples[i].trace->set_stage(Trace::Stage::kFitted);
      options.held_out(i, &scores);
    }
  }
}

void CorrectedLearner::FitOnce(std::span<const Sample> samples,
                               const FitOptions& options) {
  Fitted fitted = tamis::Fit(samples, labels_.size(), labels_.spam(),
                             formula_.tuning(), alpha_, options);
  if (options.stop.stop_requested()) return;
  sizes_ = fitted.totals.sizes;
  formula_ = Formula(formula_.tuning(), alpha_, std::move(fitted.totals));
  SetFitted(std::move(fitted.counts));
  if (features_ > 0) bytes_per_feature_ = fitted.footprint / features_;
}

// The mean share of a lesson's features that would have no weights without it.
double CorrectedLearner::MeasureUnfamiliar(
    std::span<const Sample> samples) const {
  samples = samples.first(std::min(samples.size(), kMeasuredLessons));
  double sum = 0;
  for (const Sample& sample : samples) {
    const std::span<const uint32_t> handles = HandlesOf(sample.features);
    const auto rows = fitted_.Find(sample.features.vector.keys);
    Scores scores;
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool shared = CountTable::Total(rows[i]) > sample.labels.size();
      scores.familiar += shared && handles[i] != 0 ? 1 : 0;
    }
    sum += UnfamiliarShare(sample.features, scores);
  }
  return samples.empty() ? -1 : sum / static_cast<double>(samples.size());
}

bool CorrectedLearner::Restore(std::span<const Sample> samples) {
  const size_t labels = formula_.label_count();
  const auto is_fitted = [labels](const Sample& sample) {
    return std::ranges::max(sample.labels) < labels &&
           std::ranges::all_of(sample.trace->steps, [&](const Step& step) {
             return step.amount == 0 || step.rival < labels;
           });
  };
  if (labels > labels_.size() || !std::ranges::all_of(samples, is_fitted)) {
    return false;
  }
  for (const Sample& sample : samples) CountSizes(sample, 1);
  SetFitted(Recount(samples, labels));
  return true;
}

void CorrectedLearner::SetFitted(CountTable counts) {
  fitted_ = std::move(counts);
  features_ = fitted_.index().size();
  weights_ = Weights(fitted_, formula_.label_count(),
                     [this](CountTable::Row row, Weights::Row* folded) {
                       formula_.Fold(row, {}, labels_.spam(), folded);
                     });
  Prepare();
}

void CorrectedLearner::Prepare() {
  sizes_.resize(labels_.size());
  for (int section = 0; section < kSections; ++section) {
    log_sizes_[section].resize(sizes_.size());
    for (size_t c = 0; c < sizes_.size(); ++c) {
      log_sizes_[section][c] = formula_.LogSize(section, sizes_[c][section]);
    }
  }
  priors_.clear();
  const double share = formula_.tuning().prior_share;
  if (share == 0) return;
  for (const LabelBook::Label& label : labels_.all()) {
    const double lessons =
        InLessons(std::max<uint64_t>(label.counts.weight, 1));
    priors_.push_back(share * FixedLog(static_cast<float>(lessons)) /
                      kFixedOne);
  }
}

void CorrectedLearner::AddPriors(Scores* scores) const {
  for (size_t c = 0; c < priors_.size(); ++c) scores->values[c] += priors_[c];
}

void CorrectedLearner::CountSizes(const Sample& sample, int sign) {
  sizes_.resize(labels_.size());
  const SparseVector& vector = sample.features.vector;
  for (const uint32_t c : sample.labels) {
    for (int section = 0; section < kSections; ++section) {
      sizes_[c][section] += sign * vector.Part(section, vector.keys).size();
    }
  }
}

// Changes the rows of a lesson's features, and folds them again.
CorrectedLearner::Reach CorrectedLearner::Change(const Sample& sample,
                                                 CountTable::Change change) {
  const SparseVector& vector = sample.features.vector;
  const std::span<const int32_t> all_terms = formula_.TermWeights(vector);
  const bool is_fitted = sample.trace->fitted();
  thread_local std::vector<CountTable::Row> own;
  Reach reach{};
  for (change.section = 0; change.section < kSections; ++change.section) {
    const auto keys = vector.Part(change.section, vector.keys);
    const auto terms = vector.Part(change.section, all_terms);
    const auto rows = is_fitted ? amended_.Add(keys, change, &fitted_)
                                : live_.Add(keys, change);
    own.assign(rows.begin(), rows.end());
    const auto other =
        is_fitted ? live_.Find(keys) : amended_.Find(keys, &fitted_);
    weights_.Set(keys, [&](size_t i, Weights::Row* folded) {
      const double share =
          is_fitted ? formula_.Fold(own[i], other[i], labels_.spam(), folded)
                    : formula_.Fold(other[i], own[i], labels_.spam(), folded);
      reach[change.section] += share * terms[i] / Weights::kOneTerm;
      // The feature's first lesson has come, or its last has gone.
      const bool turned =
          CountTable::Total(own[i]) + CountTable::Total(other[i]) ==
          (change.sign > 0 ? change.labels.size() : 0);
      if (change.counted && turned) features_ += change.sign;
    });
  }
  return reach;
}

void CorrectedLearner::Learn(const Sample& sample) {
  CountSizes(sample, 1);
  const Reach reach = Change(sample, {.labels = sample.labels, .sign = 1});
  if (sample.strength == 0) return;
  thread_local Scores scores;
  Prepare();
  Score(sample.features, &scores);
  if (!TakeLiveSteps(sample, &scores, reach)) return;
  Change(sample, {.labels = sample.labels,
                  .sign = 1,
                  .trace = sample.trace,
                  .counted = false});
}

bool CorrectedLearner::TakeLiveSteps(const Sample& sample, Scores* scores,
                                     const Reach& reach) const {
  std::vector<uint32_t> rivals;
  for (uint32_t c = 0; c < labels_.size(); ++c) {
    if (labels_[c].counts.lessons > 0) rivals.push_back(c);
  }
  for (size_t c = 0; c < scores->header_values.size(); ++c) {
    scores->values[c] -= scores->header_values[c];  // That leaves the body's.
  }
  const Tuning& tuning = formula_.tuning();
  const SparseVector& vector = sample.features.vector;
  // Mail that many lessons resemble has few rare features, so a full step would
  // turn the verdicts on all of its kind, on one user's word. Its reach is
  // about 0.1 for each feature, and that of a real mistake is over 1.
  const bool report = !sample.personal() && !sample.features.row.empty();
  const double share = supplement_ == nullptr ? 1 : supplement_->share();
  for (int section = 0; section < kSections; ++section) {
    const size_t size = vector.Part(section, vector.keys).size();
    if (size == 0) continue;
    const double least_reach =
        std::max(tuning.min_live_reach, report ? static_cast<double>(size) : 0);
    // A weak lesson makes up only its share of the loss.
    TakeSteps({sample.labels, section,
               section == kBody ? scores->values : scores->header_values,
               rivals, share * formula_.Scale(section, size),
               std::max(reach[section], least_reach) / sample.strength},
              {sample.personal() ? tuning.personal_margin : tuning.live_margin},
              sample.trace);
  }
  return sample.trace->steps[0].amount != 0;
}

void CorrectedLearner::Apply(const Sample& sample, int sign) {
  CountSizes(sample, sign);
  Change(sample,
         {.labels = sample.labels, .sign = sign, .trace = sample.trace});
}

std::vector<KeyIndex*> CorrectedLearner::GrowingIndexes() {
  return {amended_.mutable_index(), live_.mutable_index(),
          weights_.growing_index()};
}

std::span<const uint32_t> CorrectedLearner::HandlesOf(
    const Features& features) const {
  const std::span<const uint32_t> keys = features.vector.keys;
  if (features.found != nullptr) return {features.found, keys.size()};
  thread_local std::vector<uint32_t> handles;
  handles.resize(keys.size());
  weights_.Find(keys, handles.data());
  return handles;
}

// The scores of the labels that the last replay had average 0.
void CorrectedLearner::ToScores(const Weights::Sums& sums, int section,
                                size_t size,
                                std::vector<double>* values) const {
  const size_t fitted = formula_.label_count();
  const double scale = formula_.Scale(section, size) / Weights::kOneTerm;
  const double bayes_share =
      static_cast<double>(sums.rarity) * formula_.BayesShare(1);
  // Both sums are exact, so their order does not matter.
  const double* const weights = sums.weights.data();
  const double* const log_sizes = log_sizes_[section].data();
  const double average =
      (std::reduce(weights, weights + fitted) / Weights::kOne -
       bayes_share * std::reduce(log_sizes, log_sizes + fitted)) /
      static_cast<double>(std::max<size_t>(fitted, 1));
  values->resize(sums.weights.size());
  double* const out = values->data();
  for (size_t c = 0; c < fitted; ++c) {
    out[c] = scale * (weights[c] / Weights::kOne - bayes_share * log_sizes[c] -
                      average);
  }
  for (size_t c = fitted; c < values->size(); ++c) {
    out[c] = scale * weights[c] / Weights::kOne;
  }
}

void CorrectedLearner::Score(const Features& features, Scores* scores) const {
  if (supplement_ == nullptr) return ScoreOwn(features, scores);
  ScoreOwn(empty() ? Features() : features, scores);
  supplement_->Complete(features, empty(), scores);
}

void CorrectedLearner::ScoreOwn(const Features& features,
                                Scores* scores) const {
  thread_local Weights::Sums sums;
  const SparseVector& vector = features.vector;
  const std::span<const uint32_t> handles = HandlesOf(features);
  const std::span<const int32_t> terms = formula_.TermWeights(vector);
  scores->values.assign(labels_.size(), 0);
  scores->header_values.clear();
  scores->familiar = 0;
  Resemblance resemblance(&formula_.tuning().flag);
  for (int section = 0; section < kSections; ++section) {
    const auto part = vector.Part(section, handles);
    if (part.empty()) continue;
    weights_.Sum(part, vector.Part(section, terms), labels_.size(), &sums);
    ToScores(sums, section, part.size(),
             section == kBody ? &scores->values : &scores->header_values);
    scores->familiar += sums.familiar;
    const auto unknown = static_cast<int64_t>(part.size() - sums.familiar);
    const int64_t all =
        sums.rarity + unknown * Weights::kOneTerm * Weights::kMaxRarity;
    resemblance.Add(part.size(),
                    {static_cast<double>(all), static_cast<double>(sums.rarity),
                     static_cast<double>(sums.flagged_rarity)});
  }
  for (size_t c = 0; c < scores->header_values.size(); ++c) {
    scores->values[c] += scores->header_values[c];
  }
  scores->resemblance = resemblance.value();
  AddPriors(scores);
}

void CorrectedLearner::Explain(const Question& question,
                               Explanation* explanation) const {
  const SparseVector& vector = question.features.vector;
  if (empty()) return;  // What has been looked up may be another's.
  const std::span<const uint32_t> handles = HandlesOf(question.features);
  const std::span<const int32_t> terms = formula_.TermWeights(vector);
  Weights::Sums sums;
  std::vector<double> values;
  for (size_t i = question.headers_only ? vector.body_size : 0;
       i < handles.size(); ++i) {
    if (handles[i] == 0) continue;
    const int section = i < vector.body_size ? kBody : kHeaders;
    weights_.Sum({&handles[i], 1}, terms.subspan(i, 1), labels_.size(), &sums);
    ToScores(sums, section, vector.Part(section, terms).size(), &values);
    const auto many = static_cast<uint32_t>(std::max(
        formula_.totals().lessons / kCommonPart[section], kMinCommonLessons));
    const bool common =
        mail_ && weights_.Rarity(handles[i]) < formula_.Rarity(many);
    const char* const group =
        section == kBody ? "(common in bodies)" : "(common in headers)";
    const auto value_of = [&](uint32_t label) {
      return label == kNoLabel ? 0 : values[label];
    };
    explanation->contributions.push_back(
        {common ? group : question.names[i],
         value_of(question.label) - value_of(question.rival), common});
  }
}

void CorrectedLearner::Describe(ModelInfo* info) const {
  info->features = features_;
  if (unfamiliar_ >= 0) info->expected_unfamiliar = unfamiliar_;
}

TableSize CorrectedLearner::Size() const {
  return {features_ * bytes_per_feature_, fitted_.bytes() + amended_.bytes() +
                                              live_.bytes() + weights_.bytes()};
}

uint64_t CorrectedLearner::Digest(
    std::span<const uint64_t> label_hashes) const {
  const Totals& totals = formula_.totals();
  uint64_t sum = Hash(BytesOf(totals.vocabulary), totals.lessons);
  for (size_t c = 0; c < totals.sizes.size(); ++c) {
    sum += Hash(BytesOf(totals.sizes[c]), label_hashes[c]);
  }
  return sum + fitted_.Digest(label_hashes, amended_) +
         amended_.Digest(label_hashes) + 3 * live_.Digest(label_hashes);
}

void CorrectedLearner::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kBase) {
    formula_.totals().Save(out);
    out->Put(bytes_per_feature_);
    out->Put(unfamiliar_);
  }
  if (part == Part::kDelta) {
    out->Put(features_);
    out->PutArray<Totals::BySection>(sizes_);
  }
  if (part == Part::kBase || part == Part::kDelta) weights_.Save(part, out);
  if (part == Part::kBaseCounts) fitted_.Save(out);
  if (part == Part::kDeltaCounts) {
    amended_.Save(out);
    live_.Save(out);
  }
}

void CorrectedLearner::LoadTotals(Decoder* in) {
  Totals totals;
  totals.Load(in);
  formula_ = Formula(formula_.tuning(), alpha_, std::move(totals));
  bytes_per_feature_ = in->Get<uint64_t>();
}

void CorrectedLearner::LoadSizes(Decoder* in) {
  features_ = in->Get<uint64_t>();
  sizes_ = in->GetVector<Totals::BySection>();
}

void CorrectedLearner::Load(Part part, Decoder* in) {
  if (part == Part::kFit || part == Part::kBase) {
    LoadTotals(in);
    if (!in->at_end()) unfamiliar_ = in->Get<double>();  // Format 2 ends here.
  }
  if (part == Part::kDelta) LoadSizes(in);
  if (part == Part::kBase || part == Part::kDelta) weights_.Load(part, in);
  if (part == Part::kBaseCounts) fitted_.Load(in);
  if (part == Part::kDeltaCounts) {
    amended_.Load(in);
    live_.Load(in);
  }
  if (part == Part::kFormat2) {
    LoadSizes(in);
    LoadTotals(in);
    weights_.Load(Part::kBase, in);
    weights_.Load(Part::kDelta, in);
  }
}

}  // namespace tamis
