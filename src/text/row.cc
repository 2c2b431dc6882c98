#include "text/row.h"

#include <fmt/format.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "text/normalizer.h"
#include "text/numbers.h"
#include "util/status.h"

namespace tamis {
namespace {

bool IsMissing(std::string_view value) {
  constexpr std::array<std::string_view, 16> kMarks = {
      "",       "?",     "NA",    "N/A",    "n/a",     "#N/A",
      "NaN",    "nan",   "NULL",  "null",   "#DIV/0!", "#NAME?",
      "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return (value.empty() || value[0] == '?' || value[0] == '#' ||
          (value[0] | 0x20) == 'n') &&
         std::find(kMarks.begin(), kMarks.end(), value) != kMarks.end();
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

absl::Status CheckText(std::string_view text, std::string_view column) {
  if (text.size() > kMaxCellBytes) {
    return WithRemedy(
        "ignore-column",
        OverLimit("column '{}' has more than {} bytes; leave it out",
                  Printable(column, 40), kMaxCellBytes));
  }
  if (text.find('\0') != std::string_view::npos || !IsUtf8(text)) {
    return BadData("column '{}' is not text", Printable(column, 40));
  }
  return absl::OkStatus();
}

// Whether a value is a word that no rule would change.
bool IsPlainWord(std::string_view value) {
  return value.size() <= kMaxCellBytes &&
         std::ranges::all_of(value, [](char c) {
           return (c >= 'a' && c <= 'z') || c == '_' || c == '-' || c == ' ';
         });
}

}  // namespace

void RowEncoder::Plan(std::span<const Cell> cells,
                      const ModelOptions& options) {
  const auto is_same = [cells](const Column& column) {
    return cells[column.cell].column == column.written;
  };
  if (columns_.size() == cells.size() &&
      std::ranges::all_of(columns_, is_same) &&
      categorical_ == options.categorical && numeric_ == options.numeric &&
      ignored_ == options.ignored) {
    return;
  }
  categorical_ = options.categorical;
  numeric_ = options.numeric;
  ignored_ = options.ignored;
  columns_.clear();
  for (const Cell& cell : cells) {
    const std::string_view name = Trim(cell.column);
    Role role = Role::kFree;
    if (HasColumn(numeric_, name)) role = Role::kNumeric;
    if (HasColumn(categorical_, name)) role = Role::kCategorical;
    if (HasColumn(ignored_, name)) role = Role::kIgnored;
    columns_.push_back({columns_.size(), cell.column, Lower(name), role,
                        CheckText(name, name)});
  }
  std::ranges::sort(columns_, {}, &Column::folded);
}

// However a number is written, it is one value.
absl::Status RowEncoder::AppendValue(const Column& column,
                                     std::string_view value, char decimal_mark,
                                     std::string* row) {
  if ((column.role != Role::kNumeric && IsPlainWord(value)) ||
      IsShortestNumber(value, decimal_mark)) {
    *row += value;
    return absl::OkStatus();
  }
  const std::string_view name = Trim(column.written);
  TAMIS_RETURN_IF_ERROR(CheckText(value, name));
  if (column.role == Role::kCategorical) {
    // Codes like 007 and 1.10 keep their zeros.
    *row += PlainNumber(value, decimal_mark).value_or(CategoryOf(value));
  } else if (const auto number = ReadNumber(value, decimal_mark)) {
    *row += fmt::to_string(*number);
  } else if (IsHugeNumber(value)) {
    return OverLimit(
        "'{}' in column '{}' is past the limit of {:g} for a number",
        Printable(value, 40), name, kMaxNumber);
  } else if (column.role == Role::kNumeric) {
    // What would pass for a code elsewhere is a number here.
    const double large = ParseNumber<double>(value).value_or(kMaxNumber);
    if (!(std::abs(large) < kMaxNumber)) {
      return BadData("'{}' in column '{}' is not a number",
                     Printable(value, 40), name);
    }
    *row += fmt::to_string(large);
  } else {
    *row += CategoryOf(value);
  }
  return absl::OkStatus();
}

absl::Status RowEncoder::Encode(std::span<const Cell> cells,
                                const ModelOptions& options, std::string* row) {
  Plan(cells, options);
  row->clear();
  const Column* last = nullptr;
  for (const Column& column : columns_) {
    const Cell& cell = cells[column.cell];
    const std::string_view value = Trim(cell.value);
    if (column.role == Role::kIgnored || IsMissing(value)) continue;
    TAMIS_RETURN_IF_ERROR(column.problem);
    if (last != nullptr && last->folded == column.folded) {
      return BadData("two columns are named '{}'; rename one", column.folded);
    }
    last = &column;
    const char mark =
        cell.decimal_mark != 0 ? cell.decimal_mark : options.decimal_mark;
    row->append(column.folded.c_str(), column.folded.size() + 1);
    TAMIS_RETURN_IF_ERROR(
        AppendValue(column, value, mark != 0 ? mark : '.', row));
    *row += '\0';
  }
  return absl::OkStatus();
}

std::string CategoryKey(std::string_view value) {
  return IsAscii(value) ? Lower(value) : std::string(Trim(FoldCase(value)));
}

bool IsNumericColumn(std::string_view column, double numbers, double cells,
                     const ModelOptions& options) {
  return 100 * numbers >= 95 * cells && !HasColumn(options.categorical, column);
}

}  // namespace tamis
