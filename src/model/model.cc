#include "model/model.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "model/corrected.h"
#include "model/table.h"
#include "model/textbook.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Scoring a lesson costs the textbook kinds more than counting it, and this
// many say enough.
constexpr size_t kMaxTextbookSamples = 6000;
constexpr uint64_t kBytesPerFeature = 28;  // At least.
constexpr size_t kAmpleSamples = 5000;
constexpr size_t kProgressInterval = 64;

std::unique_ptr<Learner> NewLearner(const ModelOptions& options) {
  if (options.kind == Kind::kCorrected) return NewCorrectedLearner(options);
  if (options.kind == Kind::kTable) return NewTableLearner(options);
  return NewTextbookLearner(options);
}

// Counts the different keys among one in kSampling, chosen by their bits.
uint64_t EstimateVocabulary(size_t count,
                            const std::function<Model::Pupil(size_t)>& pupil) {
  constexpr uint32_t kSampling = 256;
  absl::flat_hash_set<uint32_t> sample;
  std::vector<uint32_t> chosen;
  for (size_t i = 0; i < count; ++i) {
    const std::span<const uint32_t> keys = pupil(i).features.vector.keys;
    if (chosen.size() < keys.size()) chosen.resize(keys.size());
    size_t size = 0;
    for (const uint32_t key : keys) {
      chosen[size] = key;
      size += static_cast<size_t>((key >> 1) % kSampling ==
                                  1);  // The last bit is the section.
    }
    sample.insert(chosen.data(), chosen.data() + size);
  }
  return sample.size() * kSampling;
}

Calibrator::Curve ExpectedCurve(const ModelOptions& options) {
  if (options.kind == Kind::kCorrected) return {.linear = 1};
  if (options.kind == Kind::kTable) return {.linear = 0.3, .logarithmic = 0.7};
  return {.logarithmic = 1.2};
}

}  // namespace

Model::Model(const ModelOptions& options)
    : learner_(NewLearner(options)),
      calibrator_(ExpectedCurve(options)),
      max_memory_(options.max_memory) {}

uint32_t Model::AddLabel(std::string_view name) {
  const auto [place, added] =
      numbers_.try_emplace(ToAbsl(name), static_cast<uint32_t>(labels_.size()));
  if (added) {
    labels_.emplace_back(name);
    learner_->AddLabel();
    by_name_.insert(
        std::partition_point(by_name_.begin(), by_name_.end(),
                             [&](uint32_t c) { return labels_[c] < name; }),
        place->second);
  }
  return place->second;
}

void Model::Learn(const Pupil& pupil, int streak) {
  Study(pupil, {.streak = streak}, /*calibrate=*/true);
}

void Model::Apply(const Pupil& pupil, int sign) {
  const uint32_t label = AddLabel(pupil.label);
  learner_->Apply(label, pupil.features, *pupil.trace, sign);
  if (pupil.trace->bin != Trace::kUnscored) {
    calibrator_.Add(label, pupil.trace->bin, sign);
  }
}

bool Model::Fit(size_t count, uint64_t features,
                const std::function<Pupil(size_t)>& pupil,
                const std::function<bool(size_t)>& proceed) {
  // Early lessons met a much weaker model than the final one, so the more there
  // are to spare, the more of them are left out.
  size_t first_sample = std::clamp(count - std::min(count, kAmpleSamples),
                                   count / 10, count * 2 / 3);
  if (!learner_->scores_anyway() && count > kMaxTextbookSamples) {
    first_sample = std::max(first_sample, count - kMaxTextbookSamples);
  }
  learner_->Expect(std::min(EstimateVocabulary(count, pupil),
                            max_memory_ / kBytesPerFeature));
  Learner::Pass pass{.count = learner_->PassCount(features)};
  for (; pass.number < pass.count; ++pass.number) {
    for (size_t i = 0; i < count; ++i) {
      if (i % kProgressInterval == 0 &&
          !proceed(pass.number == 0 ? i : count)) {
        return false;
      }
      pass.progress =
          (pass.number + static_cast<double>(i) / static_cast<double>(count)) /
          pass.count;
      Study(pupil(i), pass, pass.number == 0 && i >= first_sample);
    }
  }
  return proceed(count);
}

void Model::Study(const Pupil& pupil, const Learner::Pass& pass,
                  bool calibrate) {
  const uint32_t label = AddLabel(pupil.label);
  if (pass.number == 0) *pupil.trace = {.studied = 1};
  if (calibrate) FindActive();
  calibrate = calibrate && pupil.features.user.empty() && active_.size() >= 2 &&
              learner_->lessons()[label] > 0;
  learner_->Study(label, pupil.features, pass, pupil.trace,
                  calibrate ? &before_ : nullptr);
  if (!calibrate) return;
  if (learner_->uses_priors()) {
    AddPriors(&before_);
    const auto lessons = static_cast<double>(learner_->lessons()[label]);
    before_.values[label] += std::log((lessons - 1) / lessons);
  }
  const Leaders leaders = Lead(before_, active_);
  pupil.trace->bin = Calibrator::Bin(leaders.lead, leaders.first == label);
  calibrator_.Add(label, pupil.trace->bin, 1);
}

void Model::FindActive() {
  active_.clear();
  for (const uint32_t c : by_name_) {
    if (learner_->lessons()[c] > 0) active_.push_back(c);
  }
}

void Model::Prepare() {
  FindActive();
  learner_->Prepare();
  calibrator_.Fit(active_.size() <= 2);
}

void Model::AddPriors(Scores* scores) const {
  for (const uint32_t c : active_) {
    scores->values[c] += std::log(static_cast<double>(learner_->lessons()[c]));
  }
}

void Model::Score(const Features& features, Scores* scores) const {
  learner_->Score(features, scores);
  if (learner_->uses_priors()) AddPriors(scores);
}

Model::Leaders Model::Lead(const Scores& scores,
                           std::span<const uint32_t> labels) {
  const std::vector<double>& values = scores.values;
  if (labels.size() == 1) return {labels[0], labels[0], 0};
  Leaders leaders = {labels[0], labels[1]};
  if (values[labels[1]] > values[labels[0]]) leaders = {labels[1], labels[0]};
  for (const uint32_t c : labels.subspan(2)) {
    if (values[c] > values[leaders.second]) leaders.second = c;
    if (values[c] > values[leaders.first]) leaders = {c, leaders.first};
  }
  leaders.lead = values[leaders.first] - values[leaders.second];
  return leaders;
}

uint64_t Model::Digest() const {
  std::vector<uint64_t> hashes;
  uint64_t sum = 0;
  for (size_t c = 0; c < labels_.size(); ++c) {
    hashes.push_back(Hash(labels_[c]));
    sum += hashes.back() * learner_->lessons()[c];
  }
  return Hash(BytesOf(sum + learner_->Digest(hashes)));
}

void Model::Save(Encoder* out) const {
  out->Put(uint64_t{labels_.size()});
  for (const std::string& label : labels_) out->PutString(label);
  calibrator_.Save(out);
  learner_->Save(out);
}

void Model::Load(Decoder* in) {
  for (auto left = in->Count(); in->More(&left);) AddLabel(in->GetString());
  calibrator_.Load(in);
  learner_->Load(in);
}

}  // namespace tamis
