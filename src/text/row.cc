#include "text/row.h"

#include <fmt/format.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "text/normalizer.h"
#include "text/numbers.h"
#include "util/status.h"

namespace tamis {
namespace {

bool IsMissing(std::string_view value) {
  constexpr std::array<std::string_view, 10> kMarks = {
      "", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"};
  return std::find(kMarks.begin(), kMarks.end(), value) != kMarks.end();
}

bool HasColumn(const std::vector<std::string>& names, std::string_view column) {
  return std::any_of(names.begin(), names.end(), [column](const auto& name) {
    return EqualsIgnoreCase(name, column);
  });
}

// A row keeps the spelling of its categories, but for what programs change:
// spreadsheets write TRUE for true, and some systems decompose accents.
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

// However a number is written, it is one value.
absl::StatusOr<std::string> ValueOf(std::string_view column,
                                    std::string_view value, char decimal_mark,
                                    const ModelOptions& options) {
  if (HasColumn(options.categorical, column)) {
    // Codes like 007 and 1.10 keep their zeros.
    return PlainNumber(value, decimal_mark).value_or(CategoryOf(value));
  }
  if (const std::optional<double> number = ReadNumber(value, decimal_mark)) {
    return fmt::to_string(*number);
  }
  if (HasColumn(options.numeric, column)) {
    return BadData("'{}' in column '{}' is not a number", Printable(value, 40),
                   column);
  }
  return CategoryOf(value);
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
    const char mark =
        cell.decimal_mark != 0 ? cell.decimal_mark : options.decimal_mark;
    TAMIS_ASSIGN_OR_RETURN(
        std::string plain,
        ValueOf(column, value, mark != 0 ? mark : '.', options));
    present.emplace_back(Lower(column), std::move(plain));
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

std::string CategoryKey(std::string_view value) {
  return IsAscii(value) ? Lower(value) : std::string(Trim(FoldCase(value)));
}

bool IsNumericColumn(std::string_view column, uint64_t numbers, uint64_t cells,
                     const ModelOptions& options) {
  return 100 * numbers >= 95 * cells && !HasColumn(options.categorical, column);
}

}  // namespace tamis
