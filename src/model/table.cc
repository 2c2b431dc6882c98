#include "model/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "tamis/settings.h"
#include "text/numbers.h"
#include "text/row.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Of the largest variance of a column, added to every variance.
constexpr double kVarianceSmoothing = 1e-9;
// Stands for the logarithm of 0, so that an impossible row has no NaN.
constexpr double kLogOfZero = -700;
constexpr size_t kMaxExplainedCategories = 30;
constexpr size_t kMaxDescribedCategories = 100;
constexpr uint64_t kBytesPerCategory = 96;

// Sums of numbers, kept as integers in units of 2^-64 so that subtracting a
// lesson leaves no residue.
class Moments {
 public:
  void Add(double value, int sign) {
    const auto fixed = static_cast<__int128>(value * kOne);
    const Wide change(sign * fixed);
    count_ += static_cast<uint64_t>(sign);
    sum_ += change;
    squares_ += change * Wide(fixed);
  }

  void Add(const Moments& other) {
    count_ += other.count_;
    sum_ += other.sum_;
    squares_ += other.squares_;
  }

  uint64_t count() const { return count_; }

  // REQUIRES for both: count() > 0.
  double Mean() const {
    return sum_.convert_to<double>() / kOne / static_cast<double>(count_);
  }
  double Variance() const {
    const Wide spread = squares_ * count_ - sum_ * sum_;
    const auto count = static_cast<double>(count_);
    return spread.convert_to<double>() / (kOne * kOne) / (count * count);
  }

  void Save(Encoder* out) const {
    out->Put(count_);
    out->PutString(sum_.str());
    out->PutString(squares_.str());
  }

  void Load(Decoder* in) {
    count_ = in->Get<uint64_t>();
    sum_ = Wide(std::string(in->GetString()));
    squares_ = Wide(std::string(in->GetString()));
  }

 private:
  using Wide = boost::multiprecision::int512_t;
  static constexpr double kOne = 0x1p64;

  uint64_t count_ = 0;
  Wide sum_, squares_;
};

using LabelCounts = std::vector<uint64_t>;

uint64_t CountAt(const LabelCounts& counts, size_t label) {
  return label < counts.size() ? counts[label] : 0;
}

// Returns whether all counts are now 0.
bool AddAt(LabelCounts* counts, size_t label, int sign) {
  if (counts->size() <= label) counts->resize(label + 1);
  (*counts)[label] += static_cast<uint64_t>(sign);
  return std::all_of(counts->begin(), counts->end(),
                     [](uint64_t count) { return count == 0; });
}

struct Category {
  std::string spelling;  // The first that was learned.
  LabelCounts counts;
};

struct Column {
  struct Bell {
    double mean = 0;
    double variance = 0;  // Before smoothing.
    bool stale = true;
  };

  // Null for a value that no lesson has.
  const Category* Find(std::string_view value) const {
    const auto found = categories.find(CategoryKey(value));
    return found == categories.end() ? nullptr : &found->second;
  }

  auto FindOrAdd(std::string_view value) {
    const auto [place, added] = categories.try_emplace(CategoryKey(value));
    if (added) place->second.spelling = value;
    return place;
  }

  LabelCounts cells;
  absl::flat_hash_map<std::string, Category> categories;  // By CategoryKey().
  std::vector<Moments> moments;                           // By label.

  // From Prepare().
  bool stale = true;
  bool numeric = false;
  Bell pooled;
  std::vector<Bell> bells;
};

class TableLearner final : public Learner {
 public:
  explicit TableLearner(const ModelOptions& options)
      : options_(options), alpha_(Alpha(options)) {}

  void Prepare() override {
    double largest = 0;
    for (auto& [name, column] : columns_) {
      if (column.stale) FitColumn(name, &column);
      if (column.numeric) largest = std::max(largest, column.pooled.variance);
    }
    smoothing_ = kVarianceSmoothing * largest;
  }

  void Score(const Features& features, Scores* scores) const override {
    scores->values.assign(lessons().size(), 0);
    scores->familiar = 0;
    auto next = columns_.begin();
    ForEachCell(features.row, [&](auto name, auto value) {
      // Cells come in the order of the columns.
      const auto column = next != columns_.end() && next->first == name
                              ? next
                              : columns_.find(name);
      if (column == columns_.end()) return;
      next = std::next(column);
      AddCell(name, column->second, value, scores);
    });
  }

  void Apply(const Sample& sample, int sign) override {
    const uint32_t label = sample.label;
    CountLesson(label, sign);
    auto next = columns_.begin();
    ForEachCell(sample.features.row, [&](auto name, auto value) {
      const auto place = next != columns_.end() && next->first == name
                             ? next
                             : columns_.try_emplace(std::string(name)).first;
      next = std::next(place);
      Column& column = place->second;
      column.stale = true;
      const auto category = column.FindOrAdd(value);
      if (AddAt(&category->second.counts, label, sign)) {
        column.categories.erase(category);
      }
      if (const std::optional<double> number = PlainValue(value)) {
        if (column.moments.size() <= label) column.moments.resize(label + 1);
        column.moments[label].Add(*number, sign);
        if (label < column.bells.size()) column.bells[label].stale = true;
      }
      if (AddAt(&column.cells, label, sign)) columns_.erase(place);
    });
  }

  void Explain(const Question& question,
               Explanation* explanation) const override {
    const std::span<const uint32_t> order = question.labels;
    std::map<std::string_view, std::string_view> values;
    ForEachCell(question.features.row,
                [&](auto name, auto value) { values[name] = value; });
    for (const auto& [name, column] : columns_) {
      Explanation::Column& shown = explanation->columns.emplace_back();
      shown.name = name;
      const Category* const category = column.Find(values[name]);
      shown.value = category == nullptr ? values[name] : category->spelling;
      Tabulate(column, order, &shown);
      Scores scores{std::vector<double>(lessons().size())};
      if (shown.value.empty() || !AddCell(name, column, shown.value, &scores))
        continue;
      for (const uint32_t c : order) {
        const double log = scores.values[c];
        shown.likelihoods.push_back(log == kLogOfZero ? 0 : std::exp(log));
      }
      explanation->contributions.push_back(
          {name + "=" + shown.value,
           scores.values[question.label] - scores.values[question.rival]});
    }
  }

  void Describe(ModelInfo* info) const override {
    for (const auto& [name, column] : columns_) {
      info->numeric_columns[name] = column.numeric;
      info->features += column.numeric ? 1 : column.categories.size();
      if (column.numeric ||
          column.categories.size() > kMaxDescribedCategories) {
        continue;
      }
      std::vector<std::string>& spellings = info->categories[name];
      for (const auto& [key, category] : column.categories) {
        spellings.push_back(category.spelling);
      }
      std::ranges::sort(spellings);
    }
  }

  uint64_t MemoryBytes() const override {
    uint64_t categories = 0;
    for (const auto& [name, column] : columns_) {
      categories += column.categories.size();
    }
    return categories * kBytesPerCategory;
  }

  uint64_t Digest(std::span<const uint64_t> label_hashes) const override {
    uint64_t sum = 0;
    for (const auto& [name, column] : columns_) {
      for (const auto& [key, category] : column.categories) {
        for (size_t c = 0; c < category.counts.size(); ++c) {
          sum += category.counts[c] * Hash(key, Hash(name, label_hashes[c]));
        }
      }
    }
    return sum;
  }

  void Save(const Parts<Encoder>& parts) const override {
    Learner::Save(parts);
    Encoder* const out = parts.changing;
    out->Put(uint64_t{columns_.size()});
    for (const auto& [name, column] : columns_) {
      out->PutString(name);
      out->PutArray<uint64_t>(column.cells);
      out->Put(uint64_t{column.moments.size()});
      for (const Moments& moments : column.moments) moments.Save(out);
      out->Put(uint64_t{column.categories.size()});
      for (const auto& [key, category] : column.categories) {
        out->PutString(category.spelling);
        out->PutArray<uint64_t>(category.counts);
      }
    }
  }

  void Load(const Parts<Decoder>& parts) override {
    Learner::Load(parts);
    Decoder* const in = parts.changing;
    for (auto columns = in->Count(); in->More(&columns);) {
      Column& column = columns_[std::string(in->GetString())];
      column.cells = in->GetVector<uint64_t>();
      for (auto left = in->Count(); in->More(&left);) {
        column.moments.emplace_back().Load(in);
      }
      for (auto left = in->Count(); in->More(&left);) {
        Category& category = column.FindOrAdd(in->GetString())->second;
        category.counts = in->GetVector<uint64_t>();
      }
    }
  }

 private:
  void FitColumn(const std::string& name, Column* column) const {
    column->stale = false;
    Moments all;
    for (const Moments& moments : column->moments) all.Add(moments);
    column->numeric =
        IsNumericColumn(name, all.count(),
                        std::accumulate(column->cells.begin(),
                                        column->cells.end(), uint64_t{0}),
                        options_);
    if (!column->numeric) return;
    column->pooled = {all.Mean(), all.Variance(), false};
    column->bells.resize(column->moments.size());
    for (size_t c = 0; c < column->bells.size(); ++c) {
      const Moments& moments = column->moments[c];
      if (column->bells[c].stale && moments.count() > 0) {
        column->bells[c] = {moments.Mean(), moments.Variance(), false};
      }
    }
  }

  // A label with no number in the column is taken to be like all the others.
  static const Column::Bell& BellOf(const Column& column, size_t label) {
    return label < column.bells.size() && !column.bells[label].stale
               ? column.bells[label]
               : column.pooled;
  }

  double Likelihood(const Column& column, const LabelCounts& counts,
                    size_t label) const {
    const auto categories = static_cast<double>(column.categories.size());
    const auto cells = static_cast<double>(CountAt(column.cells, label));
    if (cells == 0) return 1 / categories;
    return (static_cast<double>(CountAt(counts, label)) + alpha_) /
           (cells + alpha_ * categories);
  }

  // Adds the cell's log likelihoods. Returns false if it is left out.
  bool AddCell(std::string_view name, const Column& column,
               std::string_view value, Scores* scores) const {
    std::vector<double>& values = scores->values;
    if (column.numeric) {
      const std::optional<double> number = PlainValue(value);
      if (!number) {
        scores->warnings.push_back(fmt::format(
            "'{}' in column '{}' is not a number, so it is left out",
            OneLine(value, 40), OneLine(name)));
      }
      if (!number || column.pooled.variance == 0) return false;
      for (size_t c = 0; c < values.size(); ++c) {
        const Column::Bell& bell = BellOf(column, c);
        const double variance = bell.variance + smoothing_;
        const double distance = *number - bell.mean;
        values[c] -= (std::log(2 * std::numbers::pi * variance) +
                      distance * distance / variance) /
                     2;
      }
      ++scores->familiar;
      return true;
    }
    const Category* const found = column.Find(value);
    const bool seen = found != nullptr;
    if (!seen) {
      scores->warnings.push_back(
          fmt::format("'{}' in column '{}' is in no lesson", OneLine(value, 40),
                      OneLine(name)));
    }
    if (seen ? column.categories.size() == 1 : alpha_ == 0) return false;
    const LabelCounts none;
    for (size_t c = 0; c < values.size(); ++c) {
      const double likelihood =
          Likelihood(column, seen ? found->counts : none, c);
      values[c] += likelihood > 0 ? std::log(likelihood) : kLogOfZero;
    }
    scores->familiar += static_cast<size_t>(seen);
    return true;
  }

  void Tabulate(const Column& column, std::span<const uint32_t> order,
                Explanation::Column* shown) const {
    shown->numeric = column.numeric;
    if (column.numeric) {
      for (const uint32_t c : order) {
        const Column::Bell& bell = BellOf(column, c);
        shown->means.push_back(bell.mean);
        shown->deviations.push_back(std::sqrt(bell.variance + smoothing_));
      }
      return;
    }
    const auto add = [&](const Category& category) {
      const auto& [value, counts] = category;
      for (const uint32_t c : order) {
        shown->frequencies[value].push_back(CountAt(counts, c));
        shown->category_likelihoods[value].push_back(
            Likelihood(column, counts, c));
      }
    };
    if (column.categories.size() <= kMaxExplainedCategories) {
      for (const auto& [key, category] : column.categories) add(category);
    } else if (const Category* const own = column.Find(shown->value)) {
      add(*own);
    }
  }

  const ModelOptions options_;
  const double alpha_;
  std::map<std::string, Column, std::less<>> columns_;
  double smoothing_ = 0;
};

}  // namespace

std::unique_ptr<Learner> NewTableLearner(const ModelOptions& options) {
  return std::make_unique<TableLearner>(options);
}

}  // namespace tamis
