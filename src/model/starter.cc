#include "model/starter.h"

#include <algorithm>

#include "model/examples.h"
#include "util/hash.h"

namespace tamis {

Starter::Starter(const ModelOptions& options, const LabelBook* outer)
    : outer_(*outer), learner_(options, &labels_) {}

void Starter::Fit(std::vector<Sample> samples, const FitOptions& options) {
  labels_.NumberAll(samples);
  const Examples examples(samples, /*tuning=*/nullptr, /*uses_probes=*/false);
  for (const Sample& sample : samples) labels_.Count(sample, 1);
  learner_.Fit(examples.all(), {options.spare_bytes, options.stop});
}

bool Starter::Restore(std::vector<Sample> samples) {
  for (Sample& sample : samples) {
    sample.labels = labels_.Numbers(sample.label_names);
    labels_.Count(sample, 1);
  }
  return learner_.Restore(samples);
}

void Starter::Apply(Sample sample, int sign) {
  sample.labels = labels_.Numbers(sample.label_names);
  labels_.Count(sample, sign);
  learner_.Apply(sample, sign);
}

void Starter::Prepare() {
  learner_.Prepare();
  numbers_.assign(outer_.size(), kNoLabel);
  for (const uint32_t c : labels_.Active()) {
    const uint32_t outer = outer_.Find(labels_[c].name);
    if (outer != kNoLabel) numbers_[outer] = c;
  }
}

void Starter::Score(const Features& features, Scores* scores) const {
  thread_local std::vector<double> values;
  learner_.Score(features, scores);
  values.swap(scores->values);
  double sum = 0;
  for (const double value : values) sum += value;
  scores->values.assign(outer_.size(), 0);
  for (size_t c = 0; c < numbers_.size(); ++c) {
    if (numbers_[c] == kNoLabel) continue;
    scores->values[c] =
        values[numbers_[c]] - sum / static_cast<double>(values.size());
  }
}

void Starter::Explain(Question question, Explanation* explanation) const {
  question.label = numbers_[question.label];
  question.rival = numbers_[question.rival];
  learner_.Explain(question, explanation);
}

void Starter::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kDelta) labels_.Save(part, out);
  learner_.Save(part, out);
}

bool Starter::Load(Part part, Decoder* in) {
  if ((part == Part::kFit || part == Part::kDelta) && !labels_.Load(part, in)) {
    return false;
  }
  learner_.Load(part, in);
  return in->ok();
}

uint64_t Starter::Digest() const {
  std::vector<uint64_t> hashes;
  for (const LabelBook::Label& label : labels_.all()) {
    hashes.push_back(Hash(label.name, /*seed=*/1));
  }
  return learner_.Digest(hashes);
}

}  // namespace tamis
