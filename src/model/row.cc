#include "model/row.h"

#include <fmt/format.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "util/status.h"

namespace tamis {
namespace {

// Spreadsheets write TRUE where others write true, and some systems decompose
// accents.
std::string CategoryOf(std::string_view value) {
  if (EqualsIgnoreCase(value, "true") || EqualsIgnoreCase(value, "false"))
    return Lower(value);
  if (IsAscii(value)) return std::string(value);
  UErrorCode error = U_ZERO_ERROR;
  std::string composed;
  return icu::Normalizer2::getNFCInstance(error)
      ->normalize(icu::UnicodeString::fromUTF8(value), error)
      .toUTF8String(composed);
}

}  // namespace

absl::Status EncodeRow(std::span<const Cell> cells, const ModelOptions& options,
                       std::string* row) {
  thread_local std::vector<std::pair<std::string, std::string>> present;
  present.clear();
  for (const Cell& cell : cells) {
    const std::string_view column = Trim(cell.column);
    const std::string_view value = Trim(cell.value);
    if (IsMissing(value) || HasColumn(options.ignored, column)) continue;
    for (const std::string_view text : {column, value}) {
      if (text.size() > kMaxCellBytes) {
        return OverLimit(
            "column '{}' has more than {} bytes; leave it out with "
            "--ignore-column",
            Printable(column, 40), kMaxCellBytes);
      }
      if (text.find('\0') != std::string_view::npos || !IsUtf8(text)) {
        return BadData("column '{}' is not text", Printable(column, 40));
      }
    }
    const std::optional<double> number = HasColumn(options.categorical, column)
                                             ? std::nullopt
                                             : CellNumber(value);
    if (!number && HasColumn(options.numeric, column)) {
      return BadData("'{}' in column '{}' is not a number",
                     Printable(value, 40), column);
    }
    // However a number is spelled, it is one value.
    present.emplace_back(Lower(column),
                         number ? fmt::to_string(*number) : CategoryOf(value));
  }
  std::sort(present.begin(), present.end());
  row->clear();
  for (size_t i = 0; i < present.size(); ++i) {
    const auto& [column, value] = present[i];
    if (i > 0 && column == present[i - 1].first) {
      return BadData("two columns are named '{}'; rename one", column);
    }
    row->append(column).append(1, '\0').append(value).append(1, '\0');
  }
  return absl::OkStatus();
}

bool IsMissing(std::string_view value) {
  constexpr std::array<std::string_view, 10> kMarks = {
      "", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"};
  return std::find(kMarks.begin(), kMarks.end(), value) != kMarks.end();
}

std::optional<double> CellNumber(std::string_view value) {
  if (value.starts_with('+')) value.remove_prefix(1);
  std::string plain;
  if (const size_t comma = value.rfind(','); comma != std::string_view::npos) {
    // The last mark is the decimal one, unless it repeats.
    const size_t point = value.rfind('.');
    const bool decimal_comma =
        value.find(',') == comma &&
        (point == std::string_view::npos || point < comma);
    plain = value;
    std::erase(plain, decimal_comma ? '.' : ',');
    std::replace(plain.begin(), plain.end(), ',', '.');
    value = plain;
  }
  const std::optional<double> number = ParseNumber<double>(value);
  return number && std::abs(*number) < 1e18 ? number : std::nullopt;
}

bool IsNumericColumn(std::string_view column, uint64_t numbers, uint64_t cells,
                     const ModelOptions& options) {
  return 100 * numbers >= 95 * cells && !HasColumn(options.categorical, column);
}

bool HasColumn(const std::vector<std::string>& names, std::string_view column) {
  return std::any_of(names.begin(), names.end(), [column](const auto& name) {
    return EqualsIgnoreCase(name, column);
  });
}

}  // namespace tamis
