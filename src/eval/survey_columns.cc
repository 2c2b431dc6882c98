#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "eval/survey.h"
#include "text/numbers.h"
#include "text/row.h"

namespace tamis {
namespace {

constexpr size_t kNumericBands = 8;
constexpr size_t kMaxCategories = 24;  // The rarer ones share a band.
constexpr size_t kMaxComparedColumns = 200;
constexpr size_t kMaxComparedRows = 20000;
constexpr size_t kMaxPairWarnings = 10;
constexpr double kStrongAssociation = 0.85;
constexpr double kLeakInformation = 0.99;
constexpr int kMissing = -1;

// One column, row by row.
struct Series {
  std::vector<std::string_view> values;
  absl::flat_hash_map<std::string, std::string_view>
      spellings;                // By CategoryKey().
  std::vector<double> numbers;  // NaN where there is none.
  std::vector<int> bands;
};

void CutNumbers(Series* series, Survey::Column* column) {
  std::vector<double> sorted = series->numbers;
  std::erase_if(sorted, [](double number) { return std::isnan(number); });
  std::ranges::sort(sorted);
  // The last value of each band. A column with few values has a band for each.
  std::vector<double> tops;
  std::ranges::unique_copy(sorted, std::back_inserter(tops));
  if (tops.size() > kNumericBands) {
    tops.clear();
    for (size_t i = 1; i <= kNumericBands; ++i) {
      const double top = sorted[sorted.size() * i / kNumericBands - 1];
      if (tops.empty() || top > tops.back()) tops.push_back(top);
    }
  }
  for (size_t i = 0; i < tops.size(); ++i) {
    const double low =
        i == 0 ? sorted[0] : *std::ranges::upper_bound(sorted, tops[i - 1]);
    column->bands.push_back(low == tops[i]
                                ? fmt::format("{:g}", low)
                                : fmt::format("{:g} to {:g}", low, tops[i]));
  }
  for (const double number : series->numbers) {
    series->bands.push_back(
        std::isnan(number)
            ? kMissing
            : static_cast<int>(std::ranges::lower_bound(tops, number) -
                               tops.begin()));
  }
}

void CutCategories(Series* series, Survey::Column* column) {
  absl::flat_hash_map<std::string_view, int64_t> counts;
  for (const std::string_view value : series->values) {
    if (!value.empty()) ++counts[value];
  }
  std::vector<std::pair<int64_t, std::string_view>> common;
  for (const auto& [value, count] : counts) common.emplace_back(-count, value);
  std::ranges::sort(common);
  absl::flat_hash_map<std::string_view, int> bands = {{"", kMissing}};
  for (size_t i = 0; i < common.size(); ++i) {
    bands[common[i].second] = static_cast<int>(std::min(i, kMaxCategories));
    if (i <= kMaxCategories) {
      column->bands.emplace_back(i < kMaxCategories ? common[i].second
                                                    : "(others)");
    }
  }
  for (const std::string_view value : series->values)
    series->bands.push_back(bands[value]);
}

double Entropy(std::span<const uint64_t> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double entropy = 0;  // Times the total.
  for (const uint64_t count : counts) {
    const auto share = static_cast<double>(count) / total;
    if (count > 0) entropy -= total * share * std::log(share);
  }
  return entropy;
}

Survey::Column Describe(const std::string& name, const Corpus& corpus,
                        const ModelOptions& options, Series* series) {
  Survey::Column column{.name = name};
  double cells = 0;
  double numbers = 0;
  for (const std::string_view value : series->values) {
    series->numbers.push_back(PlainValue(value).value_or(NAN));
    cells += value.empty() ? 0 : 1;
    numbers += std::isnan(series->numbers.back()) ? 0 : 1;
  }
  column.numeric = IsNumericColumn(name, numbers, cells, options);
  (column.numeric ? CutNumbers : CutCategories)(series, &column);

  std::vector<uint64_t> present(corpus.labels.size());
  column.counts.assign(column.bands.size(), present);
  for (size_t row = 0; row < series->bands.size(); ++row) {
    if (series->bands[row] == kMissing) {
      ++column.missing;
      continue;
    }
    ++column.counts[static_cast<size_t>(series->bands[row])]
                   [corpus.truths[row][0]];
    ++present[corpus.truths[row][0]];
  }
  double left = 0;
  for (const auto& band : column.counts) left += Entropy(band);
  const double before = Entropy(present);
  const double filled = 1 - static_cast<double>(column.missing) /
                                static_cast<double>(series->bands.size());
  column.information = before > 0 ? filled * (1 - left / before) : 0;
  return column;
}

// Whether no two labels' ranges in a numeric column overlap.
bool Separates(const Series& series, const Corpus& corpus) {
  std::vector<std::pair<double, double>> ranges(corpus.labels.size(),
                                                {INFINITY, -INFINITY});
  for (size_t row = 0; row < series.numbers.size(); ++row) {
    auto& [low, high] = ranges[corpus.truths[row][0]];
    low = std::fmin(low, series.numbers[row]);
    high = std::fmax(high, series.numbers[row]);
  }
  std::ranges::sort(ranges);
  return ranges.size() > 1 && std::isfinite(ranges.back().first) &&
         std::ranges::adjacent_find(ranges, [](const auto& a, const auto& b) {
           return a.second >= b.first;
         }) == ranges.end();
}

double Pearson(const Series& a, const Series& b, size_t step) {
  double count = 0;
  double mean_a = 0;
  double mean_b = 0;
  double aa = 0;
  double bb = 0;
  double ab = 0;
  for (size_t row = 0; row < a.numbers.size(); row += step) {
    const double x = a.numbers[row] - mean_a;
    const double y = b.numbers[row] - mean_b;
    if (std::isnan(x) || std::isnan(y)) continue;
    const double weight = count / (count + 1);
    mean_a += x / ++count;
    mean_b += y / count;
    aa += weight * x * x;
    bb += weight * y * y;
    ab += weight * x * y;
  }
  return ab / std::sqrt(aa * bb);
}

// Scaled by the larger table side, so that it is 1 only when each column
// determines the other.
double Association(const Series& a, const Series& b, size_t step) {
  constexpr size_t kSide = kMaxCategories + 1;
  std::array<uint64_t, kSide * kSide> joint{};
  std::array<uint64_t, kSide> of_a{};
  std::array<uint64_t, kSide> of_b{};
  for (size_t row = 0; row < a.bands.size(); row += step) {
    if (a.bands[row] == kMissing || b.bands[row] == kMissing) continue;
    const auto x = static_cast<size_t>(a.bands[row]);
    const auto y = static_cast<size_t>(b.bands[row]);
    ++joint[x * kSide + y];
    ++of_a[x];
    ++of_b[y];
  }
  const double sum = Entropy(of_a) + Entropy(of_b);
  return 2 * (sum - Entropy(joint)) / sum;
}

void WarnOfPairs(const std::vector<const Series*>& series, Survey* survey) {
  std::vector<std::pair<double, std::string>> pairs;
  const size_t count = std::min(series.size(), kMaxComparedColumns);
  for (size_t i = 0; i < count; ++i) {
    const size_t step = series[i]->bands.size() / kMaxComparedRows + 1;
    for (size_t j = i + 1; j < count; ++j) {
      const Survey::Column& a = survey->columns[i];
      const Survey::Column& b = survey->columns[j];
      const bool numeric = a.numeric && b.numeric;
      const double strength =
          (numeric ? Pearson : Association)(*series[i], *series[j], step);
      if (!(std::abs(strength) >= kStrongAssociation)) continue;
      pairs.emplace_back(
          -std::abs(strength),
          fmt::format(
              "the columns '{}' and '{}' are strongly correlated ({} {:.2f}), "
              "so Naive Bayes counts their evidence twice",
              a.name, b.name, numeric ? "r =" : "shared information",
              strength));
    }
  }
  std::ranges::sort(pairs);
  pairs.resize(std::min(pairs.size(), kMaxPairWarnings));
  for (auto& [strength, text] : pairs)
    survey->warnings.push_back(std::move(text));
}

}  // namespace

Survey SurveyColumns(const Corpus& corpus, const ModelOptions& options,
                     size_t top) {
  std::vector<std::string> rows(corpus.items.size());
  std::map<std::string, Series, std::less<>> table;
  std::vector<uint64_t> sizes(corpus.labels.size());
  RowEncoder encoder;
  for (size_t row = 0; row < rows.size(); ++row) {
    ++sizes[corpus.truths[row][0]];
    if (!encoder.Encode(corpus.items[row].cells, options, &rows[row]).ok())
      continue;
    ForEachCell(rows[row], [&](auto name, auto value) {
      Series& series = table[std::string(name)];
      series.values.resize(rows.size());
      series.values[row] =
          PlainValue(value)
              ? value
              : series.spellings.try_emplace(CategoryKey(value), value)
                    .first->second;
    });
  }

  Survey survey;
  FeatureRanking ranking(sizes, std::reduce(sizes.begin(), sizes.end()), top,
                         /*least_ratio=*/1);
  std::vector<const Series*> all;
  for (auto& [name, series] : table) {
    const Survey::Column& column =
        survey.columns.emplace_back(Describe(name, corpus, options, &series));
    all.push_back(&series);
    for (size_t band = 0; band < std::min(column.bands.size(), kMaxCategories);
         ++band) {
      const std::vector<uint64_t>& counts = column.counts[band];
      ranking.Offer(name + " = " + column.bands[band], counts,
                    std::reduce(counts.begin(), counts.end()));
    }
    // With about a band for each row, any column would seem to.
    const bool telling = column.information >= kLeakInformation ||
                         (column.numeric && Separates(series, corpus));
    if (telling && rows.size() - column.missing >= 3 * column.bands.size()) {
      survey.warnings.push_back(
          fmt::format("the column '{0}' gives the label away; unless it is "
                      "known before the "
                      "label is, leave it out with --ignore-column '{0}'",
                      name));
    }
  }
  WarnOfPairs(all, &survey);
  survey.top_features = ranking.best();
  std::ranges::stable_sort(survey.columns, std::greater(),
                           &Survey::Column::information);
  return survey;
}

}  // namespace tamis
