#include "model/textbook.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/btree_map.h"
#include "model/count_learner.h"
#include "tamis/settings.h"

namespace tamis {
namespace {

// In all three kinds a label's score is
//
//   start(c) + sum over seen features f of
//              repeats(f) * (absent(c) + gain(c, f))
//
// where gain is 0 unless the label has a count for the feature. So scoring
// takes time in proportion to the document and its cells, not to the labels or
// the vocabulary.
class TextbookLearner final : public CountLearner {
 public:
  explicit TextbookLearner(const ModelOptions& options)
      : kind_(options.kind), alpha_(std::max(Alpha(options), kMinAlpha)) {
    for (size_t n = 0; n < logs_.size(); ++n) {
      logs_[n] = std::log(static_cast<double>(n) + alpha_);
    }
  }

  void AddLabel() override {
    CountLearner::AddLabel();
    frequencies_.emplace_back();
  }

  bool uses_priors() const override { return kind_ != Kind::kComplement; }

  void Prepare() override {
    const size_t labels = lessons().size();
    const auto seen =
        static_cast<double>(vocabulary(kBody) + vocabulary(kHeaders));
    const auto total_of = [this](size_t c) {
      return static_cast<double>(total(c, kBody) + total(c, kHeaders));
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

  void Score(const Features& features, Scores* scores) const override {
    scores->values = start_;
    scores->familiar = AddEvidence(Find(table(), features.vector.keys),
                                   features.vector.counts, &scores->values);
  }

  void Apply(uint32_t label, const Features& features, const Trace& /*trace*/,
             int sign) override {
    const std::span<Cell* const> cells = Open(&table(), features.vector.keys);
    if (kind_ == Kind::kBernoulli) {
      for (Cell* cell : cells) {
        const uint32_t count = table().AddCount(cell, label, 0);
        Tally(label, count, -1);
        Tally(label, count + static_cast<uint32_t>(sign), 1);
      }
    }
    Count(label, features.vector, cells, sign);
  }

  void Explain(const Features& features, std::span<const std::string> names,
               uint32_t label, uint32_t rival,
               std::span<const uint32_t> /*order*/,
               Explanation* explanation) const override {
    const Cells cells = Find(table(), features.vector.keys);
    const std::span<const uint32_t> counts = features.vector.counts;
    std::vector<double> values(lessons().size());
    for (size_t i = 0; i < cells.size(); ++i) {
      values[label] = values[rival] = 0;
      if (AddEvidence(cells.subspan(i, 1),
                      counts.empty() ? counts : counts.subspan(i, 1),
                      &values) > 0) {
        explanation->contributions.push_back(
            {names[i], values[label] - values[rival]});
      }
    }
  }

  void Save(Encoder* out) const override {
    CountLearner::Save(out);
    for (const Frequencies& frequencies : frequencies_) {
      out->Put(frequencies.rare);
      out->Put(uint64_t{frequencies.common.size()});
      for (const auto& [count, features] : frequencies.common) {
        out->Put(count);
        out->Put(features);
      }
    }
  }

  void Load(Decoder* in) override {
    CountLearner::Load(in);
    for (Frequencies& frequencies : frequencies_) {
      frequencies.rare = in->Get<decltype(frequencies.rare)>();
      for (auto left = in->Count(); in->More(&left);) {
        const auto count = in->Get<uint32_t>();
        frequencies.common[count] = in->Get<int32_t>();
      }
    }
  }

 private:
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

  void Tally(uint32_t label, uint32_t count, int32_t change) {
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

  // Returns how many of the cells were seen.
  size_t AddEvidence(Cells cells, std::span<const uint32_t> counts,
                     std::vector<double>* values) const {
    size_t familiar = 0;
    double length = 0;
    for (size_t i = 0; i < cells.size(); ++i) {
      CountTable::Spare spare;
      const std::span<const Entry> entries = table().Entries(*cells[i], &spare);
      uint64_t all_labels = 0;
      for (const Entry& entry : entries) all_labels += entry.count;
      if (all_labels == 0) continue;
      const double repeats = counts.empty() ? 1 : counts[i];
      ++familiar;
      length += repeats;
      for (const Entry& entry : entries) {
        if (entry.label >= values->size()) continue;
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
  std::vector<Frequencies> frequencies_;
  std::vector<double> start_, absent_;
};

}  // namespace

std::unique_ptr<Learner> NewTextbookLearner(const ModelOptions& options) {
  return std::make_unique<TextbookLearner>(options);
}

}  // namespace tamis
