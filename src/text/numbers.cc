#include "text/numbers.h"

#include <algorithm>
#include <cmath>

#include "text/normalizer.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxNumberBytes = 80;
constexpr size_t kExactDigits = 15;  // A double keeps any so many.
constexpr double kLeastCode = 1e18;

struct Parts {
  std::string digits;  // With their marks.
  std::string exponent;
  bool negative = false, percent = false;
};

std::optional<Parts> TakeApart(std::string_view cell) {
  static const RE2 kNumber(
      R"(([-−+(]?) ?(?:\p{Sc} ?)?([-−(]?)([.,]?\d(?:[\d.,'’ ]*\d)?))"
      R"(([eE][-+]?\d+| ?%| ?\p{Sc})? ?([-)]?))");
  cell = Trim(cell);
  const bool ascii = IsAscii(cell);
  if (cell.size() > kMaxNumberBytes ||
      (ascii && std::ranges::none_of(cell, absl::ascii_isdigit))) {
    return std::nullopt;
  }
  // Folding makes full-width digits and no-break spaces plain.
  const std::string text = ascii ? Lower(cell) : FoldCase(cell);
  Parts parts;
  std::string outer;
  std::string inner;
  std::string unit;
  std::string end;
  if (!RE2::FullMatch(ToRe2(text), kNumber, &outer, &inner, &parts.digits,
                      &unit, &end)) {
    return std::nullopt;
  }
  const std::string signs = outer + inner + end;
  parts.negative = signs == "-" || signs == "−" || signs == "()";
  if (!parts.negative && !signs.empty() && signs != "+") return std::nullopt;
  if (unit.starts_with('e')) parts.exponent = unit;
  parts.percent = unit.ends_with('%');
  return parts;
}

bool Fits(const Parts& parts, char decimal_mark) {
  // India groups by two before the last three.
  static const RE2 kPoint(
      R"((\d*|[1-9]\d{0,2}([,'’ ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?)");
  static const RE2 kComma(R"((\d*|[1-9]\d{0,2}([.'’ ]\d{3})+)(,\d+)?)");
  // Nobody groups the digits before an exponent.
  if (!parts.exponent.empty() &&
      parts.digits.find(decimal_mark == '.' ? ',' : '.') != std::string::npos &&
      parts.digits.find(decimal_mark) == std::string::npos) {
    return false;
  }
  return RE2::FullMatch(ToRe2(parts.digits),
                        decimal_mark == '.' ? kPoint : kComma);
}

}  // namespace

std::optional<std::string> PlainNumber(std::string_view cell,
                                       char decimal_mark) {
  const std::optional<Parts> parts = TakeApart(cell);
  if (!parts) return std::nullopt;
  if (!Fits(*parts, decimal_mark)) {
    decimal_mark = decimal_mark == '.' ? ',' : '.';
    if (!Fits(*parts, decimal_mark)) return std::nullopt;
  }
  std::string plain = parts->negative ? "-" : "";
  for (const char c : parts->digits) {
    if (c == decimal_mark) plain += '.';
    if (c >= '0' && c <= '9') plain += c;
  }
  return plain + (parts->percent ? "e-2" : parts->exponent);
}

std::optional<double> PlainValue(std::string_view plain) {
  const std::optional<double> number = ParseNumber<double>(plain);
  if (!number || !(std::abs(*number) < kMaxNumber)) return std::nullopt;
  const bool is_code = *number >= kLeastCode &&
                       std::ranges::all_of(plain, absl::ascii_isdigit) &&
                       plain.find_last_not_of('0') >= kExactDigits;
  return is_code ? std::nullopt : number;
}

bool IsHugeNumber(std::string_view cell) {
  static const RE2 kScientific(
      R"([-+]?[1-9]([.,]\d+)?[eE]\+?([3-9]\d|[1-3]\d\d))");
  return cell.find_first_of("eE") != std::string_view::npos &&
         absl::ascii_isdigit(cell.back()) &&
         RE2::FullMatch(ToRe2(cell), kScientific);
}

std::optional<double> ReadNumber(std::string_view cell, char decimal_mark) {
  // Most cells need no closer look.
  const std::optional<double> number = PlainValue(cell);
  if (number && (decimal_mark == '.' || !IsAmbiguousNumber(cell)))
    return number;
  const std::optional<std::string> plain = PlainNumber(cell, decimal_mark);
  return plain ? PlainValue(*plain) : std::nullopt;
}

bool IsShortestNumber(std::string_view cell, char decimal_mark) {
  // Below 0.0001 an exponent is shorter.
  if (cell.empty() || cell.size() > kExactDigits || cell.starts_with("0.000"))
    return false;
  size_t point = cell.size();
  for (size_t i = 0; i < cell.size(); ++i) {
    if (cell[i] >= '0' && cell[i] <= '9') continue;
    if (cell[i] != '.' || point < i) return false;
    point = i;
  }
  if (point == 0 || (point > 1 && cell[0] == '0')) return false;
  return point == cell.size() || (decimal_mark == '.' && cell.back() > '0');
}

std::optional<char> EvidentDecimalMark(std::string_view cell) {
  const std::optional<Parts> parts = TakeApart(cell);
  if (!parts) return std::nullopt;
  const bool point = Fits(*parts, '.');
  if (point == Fits(*parts, ',')) return std::nullopt;
  return point ? '.' : ',';
}

bool IsAmbiguousNumber(std::string_view cell) {
  if (IsAscii(cell) && cell.find_first_of(".,") == std::string_view::npos) {
    return false;
  }
  const std::optional<Parts> parts = TakeApart(cell);
  return parts && parts->digits.find_first_of(".,") != std::string::npos &&
         Fits(*parts, '.') && Fits(*parts, ',');
}

}  // namespace tamis
