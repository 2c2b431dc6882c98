#include "model/textbook.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/btree_map.h"
#include "model/count_table.h"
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
class TextbookLearner final : public Learner {
 public:
  explicit TextbookLearner(const ModelOptions& options)
      : kind_(options.kind), alpha_(std::max(Alpha(options), kMinAlpha)) {
    for (size_t n = 0; n < logs_.size(); ++n) {
      logs_[n] = std::log(static_cast<double>(n) + alpha_);
    }
  }

  void AddLabel(bool flagged) override {
    Learner::AddLabel(flagged);
    sizes_.push_back(0);
    frequencies_.emplace_back();
  }

  bool uses_priors() const override { return kind_ != Kind::kComplement; }

  void Prepare() override {
    const size_t labels = lessons().size();
    const auto seen = static_cast<double>(table_.growth());
    const auto total_of = [this](size_t c) {
      return static_cast<double>(sizes_[c]);
    };
    double all = 0;
    for (size_t c = 0; c < labels; ++c) all += total_of(c);
    start_.assign(labels, 0);
    absent_.assign(labels, 0);
    if (seen == 0) return;
    for (size_t c = 0; c < labels; ++c) {
      if (kind_ == Kind::kMultinomial) {
        absent_[c] = Log(0) - std::log(total_of(c) + alpha_ * seen);
      } else if (kind_ == Kind::kComplement) {
        absent_[c] = std::log(all - total_of(c) + alpha_ * seen);
      } else {
        absent_[c] = Log(0) - Log(lessons()[c]);
        start_[c] = AllAbsent(c, seen);
      }
    }
  }

  void MakeRoom(RwLock* readers) override { table_.MakeRoom(readers); }

  void Prefetch(const Features& features) const override {
    table_.index().Prefetch(features.vector.keys);
  }

  void Score(const Features& features, Scores* scores) const override {
    scores->values = start_;
    scores->familiar = AddEvidence(table_.Find(features.vector.keys),
                                   features.vector.counts, &scores->values);
  }

  void Apply(const Sample& sample, int sign) override {
    const uint32_t label = sample.label;
    const SparseVector& vector = sample.features.vector;
    CountLesson(label, sign);
    sizes_[label] +=
        sign * (vector.counts.empty()
                    ? vector.keys.size()
                    : std::accumulate(vector.counts.begin(),
                                      vector.counts.end(), uint64_t{0}));
    const Rows rows = table_.Add(
        vector.keys, {.label = label, .sign = sign, .counts = vector.counts});
    if (kind_ != Kind::kBernoulli) return;
    for (const CountTable::Row row : rows) {
      const uint32_t count =
          std::ranges::find(row, label, &Entry::label)->count;
      CountFrequency(label, count - static_cast<uint32_t>(sign), -1);
      CountFrequency(label, count, 1);
    }
  }

  void Explain(const Question& question,
               Explanation* explanation) const override {
    const Rows rows = table_.Find(question.features.vector.keys);
    const std::span<const uint32_t> counts = question.features.vector.counts;
    std::vector<double> values(lessons().size());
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
    info->features = static_cast<uint64_t>(table_.growth());
  }

  uint64_t MemoryBytes() const override { return table_.MemoryBytes(); }
  uint64_t AllocatedBytes() const override { return table_.bytes(); }

  uint64_t Digest(std::span<const uint64_t> label_hashes) const override {
    return table_.Digest(label_hashes);
  }

  void Save(const Parts<Encoder>& parts) const override {
    Learner::Save(parts);
    Encoder* const out = parts.changing;
    out->PutArray<uint64_t>(sizes_);
    table_.Save(out);
    for (const Frequencies& frequencies : frequencies_) {
      out->Put(frequencies.rare);
      out->Put(uint64_t{frequencies.common.size()});
      for (const auto& [count, features] : frequencies.common) {
        out->Put(count);
        out->Put(features);
      }
    }
  }

  void Load(const Parts<Decoder>& parts) override {
    Learner::Load(parts);
    Decoder* const in = parts.changing;
    sizes_ = in->GetVector<uint64_t>();
    table_.Load(in);
    for (Frequencies& frequencies : frequencies_) {
      frequencies.rare = in->Get<decltype(frequencies.rare)>();
      for (auto left = in->Count(); in->More(&left);) {
        const auto count = in->Get<uint32_t>();
        frequencies.common[count] = in->Get<int32_t>();
      }
    }
  }

 private:
  using Entry = CountTable::Entry;
  using Rows = std::span<const CountTable::Row>;

  static constexpr double kMinAlpha = 1e-10;  // Keeps every logarithm finite.

  // For Bernoulli: how many features have each count under one label.
  struct Frequencies {
    std::array<int32_t, 512> rare{};
    absl::btree_map<uint32_t, int32_t> common;
  };

  double Log(uint64_t n) const {
    return n < logs_.size() ? logs_[n]
                            : std::log(static_cast<double>(n) + alpha_);
  }

  void CountFrequency(uint32_t label, uint32_t count, int32_t change) {
    Frequencies& frequencies = frequencies_[label];
    if (count < frequencies.rare.size()) {
      frequencies.rare[count] += change;
    } else if ((frequencies.common[count] += change) == 0) {
      frequencies.common.erase(count);
    }
  }

  // The Bernoulli log likelihood of a document with no feature at all.
  double AllAbsent(size_t label, double seen) const {
    const uint64_t documents = lessons()[label];
    const double whole = std::log(static_cast<double>(documents) + 2 * alpha_);
    double sum = seen * (Log(documents) - whole);
    const auto add = [&](uint32_t count, int32_t features) {
      if (features == 0) return;
      sum += features * (Log(documents - count) - Log(documents));
    };
    const Frequencies& frequencies = frequencies_[label];
    for (uint32_t count = 1; count < frequencies.rare.size(); ++count) {
      add(count, frequencies.rare[count]);
    }
    for (const auto& [count, features] : frequencies.common)
      add(count, features);
    return sum;
  }

  double Gain(const Entry& entry, uint64_t all_labels) const {
    if (kind_ == Kind::kComplement) {
      return Log(all_labels) - Log(all_labels - entry.count);
    }
    const double gain = Log(entry.count) - Log(0);
    if (kind_ == Kind::kMultinomial) return gain;
    const uint64_t documents = lessons()[entry.label];
    return gain + Log(documents) - Log(documents - entry.count);
  }

  // Returns how many of the rows were seen.
  size_t AddEvidence(Rows rows, std::span<const uint32_t> counts,
                     std::vector<double>* values) const {
    size_t familiar = 0;
    double length = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const uint64_t all_labels = CountTable::Total(rows[i]);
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
  std::vector<uint64_t> sizes_;  // The sum of each label's counts.
  std::vector<Frequencies> frequencies_;
  std::vector<double> start_, absent_;
};

}  // namespace

std::unique_ptr<Learner> NewTextbookLearner(const ModelOptions& options) {
  return std::make_unique<TextbookLearner>(options);
}

}  // namespace tamis
