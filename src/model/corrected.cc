#include "model/corrected.h"

#include <algorithm>
#include <numeric>

#include "model/fit.h"
#include "model/steps.h"
#include "model/vocabulary.h"
#include "tamis/settings.h"
#include "util/hash.h"

namespace tamis {
namespace {

// What one in this many of a mail model's lessons has says little about one
// message. Words are told apart for longer, since a reader knows them.
constexpr std::array<uint64_t, kSections> kCommonPart = {2, 10};
constexpr uint64_t kMinCommonLessons = 5;

// With few lessons of each label, a model is far weaker halfway through its
// replay than at the end, and its held-out scores are too gloomy to calibrate
// on.
constexpr size_t kFewLessonsPerLabel = 20;
constexpr size_t kFewLessons = 2000;
constexpr size_t kFolds = 10;

}  // namespace

CorrectedLearner::CorrectedLearner(const ModelOptions& options)
    : CorrectedLearner(TuningOf(options), Alpha(options),
                       options.profile == Profile::kMail) {}

CorrectedLearner::CorrectedLearner(const Tuning& tuning, double alpha,
                                   bool mail)
    : alpha_(alpha),
      mail_(mail),
      formula_(tuning, alpha, {}),
      bytes_per_feature_(MinMemoryBytes(1)) {}

void CorrectedLearner::AddLabel(bool flagged) {
  if (flagged) flagged_ = static_cast<uint32_t>(lessons().size());
  Learner::AddLabel(flagged);
  sizes_.emplace_back();
  for (std::vector<double>& logs : log_sizes_) logs.push_back(0);
}

size_t CorrectedLearner::Fit(std::span<const Sample> samples,
                             const FitOptions& options) {
  const size_t count = FitOnce(samples, options);
  if (count == samples.size() && count >= 2 * kFolds && !mail_ &&
      count < std::min(kFewLessonsPerLabel * lessons().size(), kFewLessons)) {
    CrossValidate(samples, options);
  }
  return count;
}

// Gives the lessons new held-out scores, from models that really lack them.
void CorrectedLearner::CrossValidate(std::span<const Sample> samples,
                                     const FitOptions& options) const {
  Scores scores;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<Trace> traces(samples.size());
    std::vector<Sample> others;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (i % kFolds != fold)
        others.emplace_back(samples[i]).trace = &traces[i];
    }
    CorrectedLearner part(formula_.tuning(), alpha_, mail_);
    for (size_t c = 0; c < lessons().size(); ++c) part.AddLabel(c == flagged_);
    if (part.FitOnce(others, {options.max_memory / 2, options.stop}) <
        others.size()) {
      return;
    }
    for (size_t i = fold; i < samples.size(); i += kFolds) {
      part.Score(samples[i].features, &scores);
      const double lowest = std::ranges::min(scores.values);
      for (size_t c = 0; c < lessons().size(); ++c) {
        if (part.lessons()[c] == 0) scores.values[c] = lowest - 1;
      }
      samples[i].trace->stage = Trace::Stage::kFitted;
      options.held_out(samples[i], &scores);
    }
  }
}

size_t CorrectedLearner::FitOnce(std::span<const Sample> samples,
                                 const FitOptions& options) {
  for (const Sample& sample : samples) Count(sample, 1);
  Fitted fitted = tamis::Fit(samples, lessons().size(), flagged_,
                             formula_.tuning(), alpha_, options);
  if (fitted.lessons < samples.size()) return fitted.lessons;
  SetTotals(std::move(fitted.totals));
  SetFitted(std::move(fitted.counts));
  bytes_per_feature_ =
      std::max(bytes_per_feature_, AllocatedBytes() / (features_ + 1));
  return samples.size();
}

void CorrectedLearner::SaveFit(Encoder* out) const {
  formula_.totals().Save(out);
  out->Put(bytes_per_feature_);
}

void CorrectedLearner::LoadFit(Decoder* in) {
  Totals totals;
  totals.Load(in);
  bytes_per_feature_ = in->Get<uint64_t>();
  SetTotals(std::move(totals));
}

bool CorrectedLearner::Restore(std::span<const Sample> samples, Decoder* fit) {
  LoadFit(fit);
  const size_t labels = formula_.label_count();
  const auto is_fitted = [labels](const Sample& sample) {
    return sample.label < labels &&
           std::ranges::all_of(sample.trace->steps, [&](const Step& step) {
             return step.amount == 0 || step.rival < labels;
           });
  };
  if (labels > lessons().size() || !std::ranges::all_of(samples, is_fitted)) {
    return false;
  }
  for (const Sample& sample : samples) Count(sample, 1);
  SetFitted(Recount(samples, labels));
  return true;
}

void CorrectedLearner::SetTotals(Totals totals) {
  formula_ = Formula(formula_.tuning(), alpha_, std::move(totals));
  for (size_t c = 0; c < sizes_.size(); ++c) {
    for (int section = 0; section < kSections; ++section) {
      log_sizes_[section][c] = formula_.LogSize(section, sizes_[c][section]);
    }
  }
}

void CorrectedLearner::SetFitted(CountTable counts) {
  fitted_ = std::move(counts);
  features_ = fitted_.index().size();
  weights_ = Weights(fitted_, formula_.label_count(),
                     [this](CountTable::Row row, Weights::Row* folded) {
                       formula_.Fold(row, {}, flagged_, folded);
                     });
}

// Adds a lesson to its label's totals.
void CorrectedLearner::Count(const Sample& sample, int sign) {
  CountLesson(sample.label, sign);
  const SparseVector& vector = sample.features.vector;
  for (int section = 0; section < kSections; ++section) {
    uint64_t& size = sizes_[sample.label][section];
    size += sign * vector.Part(section, vector.keys).size();
    log_sizes_[section][sample.label] = formula_.LogSize(section, size);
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
          is_fitted ? formula_.Fold(own[i], other[i], flagged_, folded)
                    : formula_.Fold(other[i], own[i], flagged_, folded);
      reach[change.section] += share * terms[i] / Weights::kOneTerm;
      // The feature's first lesson has come, or its last has gone.
      const bool turned =
          CountTable::Total(own[i]) + CountTable::Total(other[i]) ==
          (change.sign > 0 ? 1 : 0);
      if (change.counted && turned) features_ += change.sign;
    });
  }
  return reach;
}

void CorrectedLearner::Learn(const Sample& sample) {
  Count(sample, 1);
  const Reach reach = Change(sample, {.label = sample.label, .sign = 1});
  thread_local Scores scores;
  Score(sample.features, &scores);
  if (!TakeSteps(sample, scores, reach)) return;
  Change(sample, {.label = sample.label,
                  .sign = 1,
                  .trace = sample.trace,
                  .counted = false});
}

bool CorrectedLearner::TakeSteps(const Sample& sample, const Scores& scores,
                                 const Reach& reach) const {
  std::vector<uint32_t> labels;
  for (uint32_t c = 0; c < lessons().size(); ++c) {
    if (lessons()[c] > 0) labels.push_back(c);
  }
  std::vector<double> body = scores.values;
  for (size_t c = 0; c < scores.header_values.size(); ++c) {
    body[c] -= scores.header_values[c];
  }
  const SparseVector& vector = sample.features.vector;
  for (int section = 0; section < kSections; ++section) {
    const size_t size = vector.Part(section, vector.keys).size();
    if (size == 0) continue;
    TakeLiveSteps(
        {sample.label, section, section == kBody ? body : scores.header_values,
         labels, formula_.Scale(section, size), reach[section]},
        formula_.tuning().live_margin, sample.trace);
  }
  return sample.trace->steps[0].amount != 0;
}

void CorrectedLearner::Apply(const Sample& sample, int sign) {
  Count(sample, sign);
  Change(sample, {.label = sample.label, .sign = sign, .trace = sample.trace});
}

void CorrectedLearner::MakeRoom(RwLock* readers) {
  amended_.MakeRoom(readers);
  live_.MakeRoom(readers);
  weights_.MakeRoom(readers);
}

void CorrectedLearner::LookUp(std::span<const uint32_t> keys,
                              uint32_t* found) const {
  weights_.Find(keys, found);
}

std::span<const uint32_t> CorrectedLearner::HandlesOf(
    const Features& features) const {
  const std::span<const uint32_t> keys = features.vector.keys;
  if (features.found != nullptr) return {features.found, keys.size()};
  thread_local std::vector<uint32_t> handles;
  handles.resize(keys.size());
  LookUp(keys, handles.data());
  return handles;
}

void CorrectedLearner::Prefetch(const Features& features) const {
  weights_.Prefetch(HandlesOf(features));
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
  thread_local Weights::Sums sums;
  const SparseVector& vector = features.vector;
  const std::span<const uint32_t> handles = HandlesOf(features);
  const std::span<const int32_t> terms = formula_.TermWeights(vector);
  scores->values.assign(lessons().size(), 0);
  scores->header_values.clear();
  scores->familiar = 0;
  double resemblance = 0;
  int sections = 0;
  for (int section = 0; section < kSections; ++section) {
    const auto part = vector.Part(section, handles);
    if (part.empty()) continue;
    weights_.Sum(part, vector.Part(section, terms), lessons().size(), &sums);
    ToScores(sums, section, part.size(),
             section == kBody ? &scores->values : &scores->header_values);
    scores->familiar += sums.familiar;
    const auto unknown = static_cast<int64_t>(part.size() - sums.familiar);
    resemblance +=
        static_cast<double>(sums.flagged_rarity) /
        static_cast<double>(sums.rarity +
                            unknown * Weights::kOneTerm * Weights::kMaxRarity);
    ++sections;
  }
  for (size_t c = 0; c < scores->header_values.size(); ++c) {
    scores->values[c] += scores->header_values[c];
  }
  scores->resemblance = resemblance / std::max(sections, 1);
}

void CorrectedLearner::Explain(const Question& question,
                               Explanation* explanation) const {
  const SparseVector& vector = question.features.vector;
  const std::span<const uint32_t> handles = HandlesOf(question.features);
  const std::span<const int32_t> terms = formula_.TermWeights(vector);
  Weights::Sums sums;
  std::vector<double> values;
  for (size_t i = question.headers_only ? vector.body_size : 0;
       i < handles.size(); ++i) {
    if (handles[i] == 0) continue;
    const int section = i < vector.body_size ? kBody : kHeaders;
    weights_.Sum({&handles[i], 1}, terms.subspan(i, 1), lessons().size(),
                 &sums);
    ToScores(sums, section, vector.Part(section, terms).size(), &values);
    const auto many = static_cast<uint32_t>(std::max(
        formula_.totals().lessons / kCommonPart[section], kMinCommonLessons));
    const bool common =
        mail_ && weights_.Rarity(handles[i]) < formula_.Rarity(many);
    const char* const group =
        section == kBody ? "(common in bodies)" : "(common in headers)";
    explanation->contributions.push_back(
        {common ? group : question.names[i],
         values[question.label] - values[question.rival], common});
  }
}

void CorrectedLearner::Describe(ModelInfo* info) const {
  info->features = features_;
}

uint64_t CorrectedLearner::MemoryBytes() const {
  return features_ * bytes_per_feature_;
}

uint64_t CorrectedLearner::AllocatedBytes() const {
  return fitted_.bytes() + amended_.bytes() + live_.bytes() + weights_.bytes();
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

void CorrectedLearner::Save(const Parts<Encoder>& out) const {
  Learner::Save(out);
  out.changing->Put(features_);
  out.changing->PutArray<Totals::BySection>(sizes_);
  SaveFit(out.fitted);
  weights_.Save(out);
  if (!out.for_learning()) return;
  fitted_.Save(out.fitted_rest);
  amended_.Save(out.changing_rest);
  live_.Save(out.changing_rest);
}

void CorrectedLearner::Load(const Parts<Decoder>& in) {
  Learner::Load(in);
  features_ = in.changing->Get<uint64_t>();
  sizes_ = in.changing->GetVector<Totals::BySection>();
  LoadFit(in.fitted);
  weights_.Load(in);
  if (!in.for_learning()) return;
  fitted_.Load(in.fitted_rest);
  amended_.Load(in.changing_rest);
  live_.Load(in.changing_rest);
}

}  // namespace tamis
