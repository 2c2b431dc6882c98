#include "model/textbook.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/btree_map.h"
#include "model/count_table.h"
#include "model/counting_learner.h"
#include "tamis/settings.h"

namespace tamis {
namespace {

// In all three kinds a label's score is
//
//   start(c) + sum over seen features f of
//              repeats(f) * (absent(c) + gain(c, f))
//
// where gain is 0 unless the label has a count for the feature. So scoring
// takes time in proportion to the document and its rows, not to the labels or
// the vocabulary. The gains come from the counts through a table of logarithms:
// Bernoulli's change with every lesson, and rounded ones would not be exact.
// A count is a sum of lessons' weights.
class TextbookLearner final : public CountingLearner {
 public:
  TextbookLearner(const ModelOptions& options, const LabelBook* labels)
      : CountingLearner(labels),
        kind_(options.kind),
        alpha_(std::max(Alpha(options), kMinAlpha)) {
    for (size_t n = 0; n < logs_.size(); ++n) {
      logs_[n] = std::log(static_cast<double>(n) + alpha_);
    }
  }

  void Prepare() override {
    CountingLearner::Prepare();
    const size_t labels = weights().size();
    sizes_.resize(labels);
    frequencies_.resize(labels);
    const auto seen = static_cast<double>(table_.growth());
    double all = 0;
    for (const Wide size : sizes_) all += InLessons(size);
    start_.assign(labels, 0);
    absent_.assign(labels, 0);
    if (seen == 0) return;
    for (size_t c = 0; c < labels; ++c) {
      if (kind_ == Kind::kMultinomial) {
        absent_[c] = Log(0) - std::log(InLessons(sizes_[c]) + alpha_ * seen);
      } else if (kind_ == Kind::kComplement) {
        absent_[c] = std::log(all - InLessons(sizes_[c]) + alpha_ * seen);
      } else {
        absent_[c] = Log(0) - Log(weights()[c]);
        start_[c] = AllAbsent(c, seen);
      }
    }
  }

  void Score(const Features& features, Scores* scores) const override {
    scores->values = start_;
    scores->familiar = AddEvidence(table_.Find(features.vector.keys),
                                   features.vector.counts, &scores->values);
    if (kind_ != Kind::kComplement) AddPriors(scores);
  }

  void Apply(const Sample& sample, int sign) override {
    CountingLearner::Apply(sample, sign);
    sizes_.resize(weights().size());
    frequencies_.resize(weights().size());
    const uint32_t label = sample.labels[0];
    const SparseVector& vector = sample.features.vector;
    const uint64_t size =
        vector.counts.empty()
            ? vector.keys.size()
            : std::accumulate(vector.counts.begin(), vector.counts.end(),
                              uint64_t{0});
    sizes_[label] += Wide{sign} * size * sample.weight;
    const Rows rows = table_.Add(vector.keys, {.labels = sample.labels,
                                               .sign = sign,
                                               .weight = sample.weight,
                                               .counts = vector.counts});
    if (kind_ != Kind::kBernoulli) return;
    for (const CountTable::Row row : rows) {
      const uint64_t count =
          std::ranges::find(row, label, &Entry::label)->weight();
      CountFrequency(label, count - sign * sample.weight, -1);
      CountFrequency(label, count, 1);
    }
  }

  void Explain(const Question& question,
               Explanation* explanation) const override {
    const Rows rows = table_.Find(question.features.vector.keys);
    const std::span<const uint32_t> counts = question.features.vector.counts;
    std::vector<double> values(weights().size());
    for (size_t i = 0; i < rows.size(); ++i) {
      values[question.label] = values[question.rival] = 0;
      if (AddEvidence(rows.subspan(i, 1),
                      counts.empty() ? counts : counts.subspan(i, 1),
                      &values) > 0) {
        explanation->contributions.push_back(
            {question.names[i],
             values[question.label] - values[question.rival]});
      }
    }
  }

  void Describe(ModelInfo* info) const override {
    CountingLearner::Describe(info);
    info->features = static_cast<uint64_t>(table_.growth());
  }

  TableSize Size() const override {
    return {table_.MemoryBytes(), table_.bytes()};
  }

  std::vector<KeyIndex*> GrowingIndexes() override {
    return {table_.mutable_index()};
  }

  uint64_t Digest(std::span<const uint64_t> label_hashes) const override {
    return table_.Digest(label_hashes);
  }

  void Save(Part part, Encoder* out) const override {
    CountingLearner::Save(part, out);
    if (part != Part::kDelta) return;
    out->PutArray<Wide>(sizes_);
    table_.Save(out);
    for (const Frequencies& frequencies : frequencies_) {
      out->Put(frequencies.rare);
      out->Put(uint64_t{frequencies.others.size()});
      for (const auto& [count, features] : frequencies.others) {
        out->Put(count);
        out->Put(features);
      }
    }
  }

  void Load(Part part, Decoder* in) override {
    CountingLearner::Load(part, in);
    if (part != Part::kDelta && part != Part::kFormat2) return;
    // Format 2 has whole counts.
    const bool whole = part == Part::kFormat2;
    if (whole) {
      for (const uint64_t size : in->GetArray<uint64_t>()) {
        sizes_.push_back(Wide{size} * kUnitWeight);
      }
    } else {
      sizes_ = in->GetVector<Wide>();
    }
    table_.Load(in);
    frequencies_.resize(sizes_.size());
    for (Frequencies& frequencies : frequencies_) {
      frequencies.rare = in->Get<decltype(frequencies.rare)>();
      for (auto left = in->Count(); in->More(&left);) {
        const uint64_t count =
            whole ? in->Get<uint32_t>() * kUnitWeight : in->Get<uint64_t>();
        frequencies.others[count] = in->Get<int32_t>();
      }
    }
  }

 private:
  using Entry = CountTable::Entry;
  using Rows = std::span<const CountTable::Row>;
  using Wide = __int128;

  static constexpr double kMinAlpha = 1e-10;  // Keeps every logarithm finite.

  // For Bernoulli: how many features have each count under one label. Small
  // whole counts are in the array.
  struct Frequencies {
    std::array<int32_t, 512> rare{};
    absl::btree_map<uint64_t, int32_t> others;
  };

  // The count as a place in an array, which is far past any if it is not whole.
  static uint64_t PlaceOf(uint64_t count) {
    return std::rotr(count, kWeightBits);
  }

  double Log(uint64_t count) const {
    return PlaceOf(count) < logs_.size() ? logs_[PlaceOf(count)]
                                         : std::log(InLessons(count) + alpha_);
  }

  void CountFrequency(uint32_t label, uint64_t count, int32_t change) {
    Frequencies& frequencies = frequencies_[label];
    if (PlaceOf(count) < frequencies.rare.size()) {
      frequencies.rare[PlaceOf(count)] += change;
    } else if ((frequencies.others[count] += change) == 0) {
      frequencies.others.erase(count);
    }
  }

  // The Bernoulli log likelihood of a document with no feature at all.
  double AllAbsent(size_t label, double seen) const {
    const uint64_t documents = weights()[label];
    const double all = Log(documents);
    double sum = seen * (all - std::log(InLessons(documents) + 2 * alpha_));
    const auto add = [&](uint64_t count, int32_t features) {
      if (features != 0) sum += features * (Log(documents - count) - all);
    };
    const Frequencies& frequencies = frequencies_[label];
    for (uint64_t count = 1; count < frequencies.rare.size(); ++count) {
      add(count * kUnitWeight, frequencies.rare[count]);
    }
    for (const auto& [count, features] : frequencies.others)
      add(count, features);
    return sum;
  }

  double Gain(const Entry& entry, uint64_t all_labels) const {
    const uint64_t count = entry.weight();
    if (kind_ == Kind::kComplement) {
      return Log(all_labels) - Log(all_labels - count);
    }
    const double gain = Log(count) - Log(0);
    if (kind_ == Kind::kMultinomial) return gain;
    const uint64_t documents = weights()[entry.label];
    return gain + Log(documents) - Log(documents - count);
  }

  // Returns how many of the rows were seen.
  size_t AddEvidence(Rows rows, std::span<const uint32_t> counts,
                     std::vector<double>* values) const {
    size_t familiar = 0;
    double length = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      uint64_t all_labels = 0;
      for (const Entry& entry : rows[i]) all_labels += entry.weight();
      if (all_labels == 0) continue;
      const double repeats = counts.empty() ? 1 : counts[i];
      ++familiar;
      length += repeats;
      for (const Entry& entry : rows[i]) {
        (*values)[entry.label] += repeats * Gain(entry, all_labels);
      }
    }
    for (size_t c = 0; c < values->size(); ++c) {
      (*values)[c] += length * absent_[c];
    }
    return familiar;
  }

  const Kind kind_;
  const double alpha_;
  std::array<double, 4096> logs_{};  // Of n + alpha.
  CountTable table_;
  std::vector<Wide> sizes_;  // The sum of each label's counts.
  std::vector<Frequencies> frequencies_;
  std::vector<double> start_, absent_;
};

}  // namespace

std::unique_ptr<Learner> NewTextbookLearner(const ModelOptions& options,
                                            const LabelBook* labels) {
  return std::make_unique<TextbookLearner>(options, labels);
}

}  // namespace tamis
