#include "model/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <map>
#include <numbers>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "model/counting_learner.h"
#include "model/footprint.h"
#include "model/recipe.h"
#include "tamis/settings.h"
#include "text/numbers.h"
#include "text/row.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Stands for the logarithm of 0, so that an impossible row has no NaN.
constexpr double kLogOfZero = -700;
constexpr size_t kMaxExplainedCategories = 30;
constexpr size_t kMaxDescribedCategories = 100;
// So many rows of a replay tell which columns are likely to be numeric.
constexpr size_t kSurveyedRows = 500;

// Weighted sums of numbers, kept as integers in units of 2^-64 so that
// subtracting a lesson leaves no residue.
class Moments {
 public:
  void Add(double value, int64_t weight) {
    const Wide fixed =
        std::abs(value) < 0x1p62
            ? Wide(static_cast<__int128>(value * kOne))
            : Wide(static_cast<__int128>(value)) * (Wide(1) << 64);
    const Wide change = fixed * weight;
    count_ += static_cast<uint64_t>(weight);
    sum_ += change;
    squares_ += change * fixed;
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

  // `unit` is the weight of a stored count of 1.
  void Load(uint64_t unit, Decoder* in) {
    count_ = in->Get<uint64_t>() * unit;
    sum_ = Wide(std::string(in->GetString())) * unit;
    squares_ = Wide(std::string(in->GetString())) * unit;
  }

  uint64_t Digest(uint64_t seed) const {
    return count_ == 0 ? 0 : Hash(sum_.str() + squares_.str(), seed + count_);
  }

 private:
  using Wide = boost::multiprecision::int512_t;
  static constexpr double kOne = 0x1p64;

  uint64_t count_ = 0;
  Wide sum_, squares_;
};

// Sums of lessons' weights, for the labels that have any.
class LabelCounts {
 public:
  struct Count {
    uint64_t label, weight;
  };

  std::span<const Count> all() const { return counts_; }

  uint64_t At(size_t label) const {
    const size_t place = PlaceOf(label);
    return place < counts_.size() && counts_[place].label == label
               ? counts_[place].weight
               : 0;
  }

  // Returns by how many the labels with a count have grown.
  int Add(size_t label, int64_t weight) {
    const auto* const place = counts_.begin() + PlaceOf(label);
    if (place == counts_.end() || place->label != label) {
      counts_.insert(place, {label, static_cast<uint64_t>(weight)});
      return 1;
    }
    if ((counts_[PlaceOf(label)].weight += weight) != 0) return 0;
    counts_.erase(place);
    return -1;
  }

  // Format 2 has a whole count for each label.
  void Load(Part part, Decoder* in) {
    if (part != Part::kFormat2) {
      const std::span<const Count> counts = in->GetArray<Count>();
      return counts_.assign(counts.begin(), counts.end());
    }
    const std::span<const uint64_t> counts = in->GetArray<uint64_t>();
    for (size_t c = 0; c < counts.size(); ++c) {
      if (counts[c] != 0) counts_.push_back({c, counts[c] * kUnitWeight});
    }
  }

 private:
  size_t PlaceOf(size_t label) const {
    if (label < counts_.size() && counts_[label].label == label) return label;
    return std::ranges::lower_bound(counts_, label, {}, &Count::label) -
           counts_.begin();
  }

  absl::InlinedVector<Count, 1> counts_;  // In the order of their labels.
};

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

  void CountCategory(std::string_view value, size_t label, int64_t weight) {
    const auto [place, added] = categories.try_emplace(CategoryKey(value));
    Category& category = place->second;
    if (added) category.spelling = value;
    if (added) category_bytes += BytesOfCategory(category.spelling);
    category_bytes += kCategoryCountBytes * category.counts.Add(label, weight);
    if (!category.counts.all().empty()) return;
    category_bytes -= BytesOfCategory(category.spelling);
    categories.erase(place);
  }

  // Of all labels together.
  Moments Pooled() const {
    Moments all;
    for (const Moments& one : moments) all.Add(one);
    return all;
  }

  LabelCounts cells;
  absl::flat_hash_map<std::string, Category> categories;  // By CategoryKey().
  uint64_t category_bytes = 0;
  std::vector<Moments> moments;  // By label.
  // Whether the last replay found it numeric. Its numbers are then not counted
  // as categories, and it takes another replay to make it categorical.
  bool only_moments = false;

  // From Prepare().
  bool stale = true;
  bool numeric = false;
  bool turned = false;  // It is numeric only for want of its categories.
  Bell pooled;
  std::vector<Bell> bells;
};

class TableLearner final : public CountingLearner {
 public:
  TableLearner(const ModelOptions& options, const LabelBook* labels)
      : CountingLearner(labels),
        options_(options),
        recipe_(RecipeOf(options)),
        alpha_(Alpha(options)) {}

  void Fit(std::span<const Sample> samples,
           const FitOptions& options) override {
    ExpectNumbers(samples);
    CountingLearner::Fit(samples, options);
    if (!options.stop.stop_requested()) SettleColumns(samples);
  }

  bool Restore(std::span<const Sample> samples) override {
    ExpectNumbers(samples);
    CountingLearner::Restore(samples);
    SettleColumns(samples);
    return true;
  }

  void Prepare() override {
    CountingLearner::Prepare();
    largest_variance_ = 0;
    stale_ = false;
    for (auto& [name, column] : columns_) {
      if (column.stale) FitColumn(name, &column);
      if (!column.numeric) continue;
      largest_variance_ = std::max(largest_variance_, column.pooled.variance);
      stale_ = stale_ || column.turned;
    }
  }

  bool stale() const override { return stale_; }

  void Score(const Features& features, Scores* scores) const override {
    scores->values.assign(weights().size(), 0);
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
    AddPriors(scores);
  }

  void Apply(const Sample& sample, int sign) override {
    CountingLearner::Apply(sample, sign);
    const uint32_t label = sample.labels[0];
    const int64_t weight = sign * static_cast<int64_t>(sample.weight);
    auto next = columns_.begin();
    ForEachCell(sample.features.row, [&](auto name, auto value) {
      const auto place = next != columns_.end() && next->first == name
                             ? next
                             : columns_.try_emplace(std::string(name)).first;
      next = std::next(place);
      Column& column = place->second;
      column.stale = true;
      const std::optional<double> number = PlainValue(value);
      if (!number || !column.only_moments) {
        column.CountCategory(value, label, weight);
      }
      if (number) {
        if (column.moments.size() <= label) column.moments.resize(label + 1);
        column.moments[label].Add(*number, weight);
        if (label < column.bells.size()) column.bells[label].stale = true;
      }
      column.cells.Add(label, weight);
      if (column.cells.all().empty()) columns_.erase(place);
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
      Scores scores{std::vector<double>(weights().size())};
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

  TableSize Size() const override {
    uint64_t bytes = 0;
    for (const auto& [name, column] : columns_) {
      bytes += BytesOfCategory(name) + column.category_bytes +
               kCategoryCountBytes * column.cells.all().size() +
               kMomentsBytes * column.moments.size();
    }
    return {bytes, bytes};
  }

  uint64_t Digest(std::span<const uint64_t> label_hashes) const override {
    uint64_t sum = 0;
    for (const auto& [name, column] : columns_) {
      for (size_t c = 0; c < column.moments.size(); ++c) {
        sum += column.moments[c].Digest(Hash(name, label_hashes[c]));
      }
      for (const auto& [key, category] : column.categories) {
        if (column.numeric && PlainValue(category.spelling)) continue;
        for (const auto& [c, weight] : category.counts.all()) {
          sum += Hash(key, Hash(name, label_hashes[c]) + weight);
        }
      }
    }
    return sum;
  }

  void Save(Part part, Encoder* out) const override {
    CountingLearner::Save(part, out);
    if (part != Part::kDelta) return;
    out->Put(uint64_t{columns_.size()});
    for (const auto& [name, column] : columns_) {
      out->PutString(name);
      out->Put(static_cast<uint64_t>(column.only_moments));
      out->PutArray(column.cells.all());
      out->Put(uint64_t{column.moments.size()});
      for (const Moments& moments : column.moments) moments.Save(out);
      out->Put(uint64_t{column.categories.size()});
      for (const auto& [key, category] : column.categories) {
        out->PutString(category.spelling);
        out->PutArray(category.counts.all());
      }
    }
  }

  void Load(Part part, Decoder* in) override {
    CountingLearner::Load(part, in);
    if (part != Part::kDelta && part != Part::kFormat2) return;
    for (auto columns = in->Count(); in->More(&columns);) {
      Column& column = columns_[std::string(in->GetString())];
      column.only_moments = part == Part::kDelta && in->Get<uint64_t>() != 0;
      column.cells.Load(part, in);
      for (auto left = in->Count(); in->More(&left);) {
        column.moments.emplace_back().Load(
            part == Part::kDelta ? 1 : kUnitWeight, in);
      }
      for (auto left = in->Count(); in->More(&left);) {
        const std::string_view spelling = in->GetString();
        Category& category = column.categories[CategoryKey(spelling)];
        category.spelling = spelling;
        category.counts.Load(part, in);
        column.category_bytes +=
            BytesOfCategory(spelling) +
            kCategoryCountBytes * category.counts.all().size();
      }
    }
  }

 private:
  // Before a replay: marks the columns that its first rows show as numeric.
  void ExpectNumbers(std::span<const Sample> samples) {
    std::map<std::string_view, std::pair<double, double>> numbers_and_cells;
    for (const Sample& sample :
         samples.first(std::min(samples.size(), kSurveyedRows))) {
      ForEachCell(sample.features.row, [&](auto name, auto value) {
        auto& [numbers, cells] = numbers_and_cells[name];
        numbers += PlainValue(value) ? 1 : 0;
        ++cells;
      });
    }
    for (const auto& [name, counts] : numbers_and_cells) {
      columns_[std::string(name)].only_moments =
          IsNumericColumn(name, counts.first, counts.second, options_);
    }
  }

  // After it: puts right the columns where those rows misled.
  void SettleColumns(std::span<const Sample> samples) {
    Prepare();
    if (stale_) {
      for (const Sample& sample : samples) {
        ForEachCell(sample.features.row, [&](auto name, auto value) {
          const auto column = columns_.find(name);
          if (column == columns_.end() || !column->second.turned ||
              !PlainValue(value)) {
            return;
          }
          column->second.CountCategory(value, sample.labels[0],
                                       static_cast<int64_t>(sample.weight));
        });
      }
    }
    for (auto& [name, column] : columns_) {
      column.only_moments = column.numeric && !column.turned;
      column.stale = true;
      if (!column.only_moments) continue;
      absl::erase_if(column.categories, [&own = column](const auto& item) {
        const auto& [spelling, counts] = item.second;
        if (!PlainValue(spelling)) return false;
        own.category_bytes -= BytesOfCategory(spelling) +
                              kCategoryCountBytes * counts.all().size();
        return true;
      });
      column.categories.rehash(0);
    }
    Prepare();
  }

  void FitColumn(const std::string& name, Column* column) const {
    column->stale = false;
    const Moments all = column->Pooled();
    double cells = 0;
    for (const auto& [c, weight] : column->cells.all())
      cells += InLessons(weight);
    const bool numeric =
        IsNumericColumn(name, InLessons(all.count()), cells, options_);
    column->numeric = all.count() > 0 && (numeric || column->only_moments);
    column->turned = column->numeric && !numeric;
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

  double Smoothing(const Column& column) const {
    return recipe_.variance_smoothing *
           (recipe_.earlier ? largest_variance_ : column.pooled.variance);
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
    const auto cells = InLessons(column.cells.At(label));
    if (cells == 0) return 1 / categories;
    return (InLessons(counts.At(label)) + alpha_) /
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
        const double variance = bell.variance + Smoothing(column);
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
    // A replay meets a column's first cell before any lesson has counted one.
    if (column.categories.size() == (seen ? 1 : 0)) return false;
    if (!seen && alpha_ == 0) return false;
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
        shown->deviations.push_back(
            std::sqrt(bell.variance + Smoothing(column)));
      }
      return;
    }
    const auto add = [&](const Category& category) {
      const auto& [value, counts] = category;
      for (const uint32_t c : order) {
        shown->frequencies[value].push_back((counts.At(c) + kUnitWeight / 2) /
                                            kUnitWeight);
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
  const Recipe& recipe_;
  const double alpha_;
  std::map<std::string, Column, std::less<>> columns_;
  double largest_variance_ = 0;
  bool stale_ = false;
};

}  // namespace

std::unique_ptr<Learner> NewTableLearner(const ModelOptions& options,
                                         const LabelBook* labels) {
  return std::make_unique<TableLearner>(options, labels);
}

}  // namespace tamis
