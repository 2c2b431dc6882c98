#include "output/result_table.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "input/formulas.h"
#include "input/label_cells.h"
#include "output/json.h"
#include "output/text.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// The places of the `count` most probable labels, the most probable first.
std::vector<size_t> MostProbable(const Result& result, size_t count) {
  std::vector<size_t> places(result.probabilities.size());
  std::iota(places.begin(), places.end(), 0);
  const auto end =
      places.begin() + static_cast<ptrdiff_t>(std::min(count, places.size()));
  std::ranges::partial_sort(places, end, {}, [&](size_t i) {
    return std::tuple(-result.probabilities[i],
                      (*result.labels)[i] != result.label, i);
  });
  places.erase(end, places.end());
  return places;
}

}  // namespace

bool AppendSpreadsheetCell(std::string_view text, char delimiter, bool raw,
                           std::string* out) {
  const bool defuse = !raw && NeedsDefusing(text);
  // Readers drop the spaces round a field that has no quotes. Where
  // spreadsheets split at semicolons, one could start a formula.
  const bool quote = text.starts_with(' ') || text.ends_with(' ') ||
                     std::ranges::any_of(text, [&](char c) {
                       return c == delimiter || c == '"' || c == '\n' ||
                              c == '\r' || (c == ';' && delimiter == ',');
                     });
  if (quote) *out += '"';
  if (defuse) *out += '\'';
  if (!quote) {
    *out += text;
    return defuse;
  }
  for (const char c : text) out->append(c == '"' ? 2 : 1, c);
  *out += '"';
  return defuse;
}

// The name of a kept column, changed if a result has it.
std::string ResultTable::FreeName(std::string name, const Item& item) const {
  constexpr std::array<std::string_view, 8> kTaken = {
      "id",     "label",         "probability", "status",
      "reason", "probabilities", "posteriors",  "warnings"};
  static const RE2 kTakenByTop(R"((?i)top|(label|probability)_\d+)");
  const bool taken_in_json =
      name == "rule" || name == "flagged" || (multi_label_ && name == "labels");
  if (std::ranges::count(kTaken, Lower(name)) == 0 &&
      !(style_ == Style::kJsonl && taken_in_json) &&
      !(top_ > 0 && RE2::FullMatch(ToRe2(name), kTakenByTop))) {
    return name;
  }
  do {
    name.insert(0, "input_");
  } while (std::ranges::count(item.columns, name, &Cell::column) > 0);
  return name;
}

void ResultTable::AppendLabel(std::string_view label,
                              std::optional<double> probability,
                              std::string* out) const {
  AppendCell(label, false, out);
  *out += style_ == Style::kCsv ? ',' : '\t';
  if (!probability) return;
  const auto millionths = std::lround(*probability * 1e6);
  std::array<char, 16> digits{};
  out->append(digits.data(),
              fmt::format_to(digits.data(), FMT_COMPILE("{}.{:06}"),
                             millionths / 1000000, millionths % 1000000));
}

void ResultTable::AppendCell(std::string_view text, bool first,
                             std::string* out) const {
  const char delimiter = style_ == Style::kCsv ? ',' : '\t';
  if (!first) *out += delimiter;
  if (AppendSpreadsheetCell(text, delimiter, raw_cells_, out)) ++defused_;
}

void ResultTable::AppendHeader(const Item& first, std::string* out) {
  if (style_ == Style::kJsonl) return;
  for (const std::string_view name : {"id", "label", "probability", "status"}) {
    AppendCell(name, name == "id", out);
  }
  for (size_t rank = 2; rank <= top_; ++rank) {
    AppendCell(fmt::format("label_{}", rank), false, out);
    AppendCell(fmt::format("probability_{}", rank), false, out);
  }
  for (const Cell& cell : first.columns) {
    places_.emplace(cell.column, kept_.size());
    kept_.push_back(cell.column);
    AppendCell(FreeName(cell.column, first), false, out);
  }
  *out += '\n';
}

bool ResultTable::IsInOrder(const Item& item) const {
  return std::ranges::equal(item.columns, kept_, {}, &Cell::column);
}

absl::Status ResultTable::CheckColumns(const Item& item) const {
  if (style_ == Style::kJsonl || IsInOrder(item)) return absl::OkStatus();
  for (const Cell& cell : item.columns) {
    if (places_.contains(cell.column)) continue;
    return item.Locate(
        BadData("its column '{}' is not in the first row, so the table has no "
                "place for "
                "it; use --output jsonl",
                OneLine(cell.column)));
  }
  return absl::OkStatus();
}

void ResultTable::AppendRow(const Item& item, const absl::Status& error,
                            const Result& result, std::string* out) const {
  if (style_ == Style::kJsonl) return AppendJson(item, error, result, out);
  AppendCell(item.Name(), true, out);
  if (!error.ok() || result.label.empty()) {
    AppendLabel({}, std::nullopt, out);
  } else if (result.multi_label) {
    AppendLabel(JoinLabels(GivenLabels(result), label_separator_),
                result.probability, out);
  } else {
    AppendLabel(result.label, result.probability, out);
  }
  *out += style_ == Style::kCsv ? ',' : '\t';
  *out += error.ok() ? Name(result.certainty) : "error";
  if (top_ > 1) {
    const std::vector<size_t> best =
        MostProbable(result, error.ok() ? top_ : 0);
    for (size_t rank = 1; rank < top_; ++rank) {
      if (rank >= best.size()) {
        AppendLabel({}, std::nullopt, out);
      } else {
        AppendLabel((*result.labels)[best[rank]],
                    result.probabilities[best[rank]], out);
      }
    }
  }
  if (IsInOrder(item)) {
    for (const Cell& cell : item.columns) AppendCell(cell.value, false, out);
  } else {
    std::vector<std::string_view> values(kept_.size());
    for (const Cell& cell : item.columns)
      values[places_.at(cell.column)] = cell.value;
    for (const std::string_view value : values) AppendCell(value, false, out);
  }
  *out += '\n';
}

void ResultTable::AppendJson(const Item& item, const absl::Status& error,
                             const Result& result, std::string* out) const {
  JsonWriter json(out);
  json.Open('{').Member("id", item.Name());
  if (error.ok()) {
    AddMembers(result, &json);
    if (top_ > 0) {
      json.Key("top").Open('[');
      for (const size_t i : MostProbable(result, top_)) {
        json.Open('{').Member("label", (*result.labels)[i]);
        json.Member("probability", result.probabilities[i]).Close('}');
      }
      json.Close(']');
    }
  } else {
    AddError(item.Locate(error), &json);
  }
  for (size_t i = 0; i < item.columns.size(); ++i) {
    const std::string& name = item.columns[i].column;
    const std::string& value = item.columns[i].value;
    json.Key(name.empty() ? fmt::format("column{}", i + 1)
                          : FreeName(name, item));
    if (i < item.is_json.size() && item.is_json[i]) {
      json.Raw(value);
    } else {
      json.Value(value);
    }
  }
  json.Close('}');
  *out += '\n';
}

}  // namespace tamis
