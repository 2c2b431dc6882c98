#include "input/numbers.h"

#include <re2/re2.h>

#include <algorithm>

#include "text/normalizer.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxNumberBytes = 80;

struct Parts {
  std::string digits;  // With their marks.
  bool negative = false, percent = false;
};

std::optional<Parts> TakeApart(std::string_view cell) {
  static const RE2 kNumber(
      R"(([-−+(]?) ?(?:\p{Sc} ?)?([-−(]?)(\d(?:[\d.,'’ ]*\d)?) ?(\p{Sc}|%)?([-)]?))");
  cell = Trim(cell);
  if (cell.size() > kMaxNumberBytes) return std::nullopt;
  // Folding makes full-width digits and no-break spaces plain.
  const std::string text = IsAscii(cell) ? std::string(cell) : FoldCase(cell);
  Parts parts;
  std::string outer;
  std::string inner;
  std::string unit;
  std::string end;
  if (!RE2::FullMatch(text, kNumber, &outer, &inner, &parts.digits, &unit,
                      &end)) {
    return std::nullopt;
  }
  const std::string signs = outer + inner + end;
  parts.negative = signs == "-" || signs == "−" || signs == "()";
  if (!parts.negative && !signs.empty() && signs != "+") return std::nullopt;
  parts.percent = unit == "%";
  return parts;
}

bool Fits(const std::string& digits, char decimal_mark) {
  static const RE2 kPoint(R"((\d+|[1-9]\d{0,2}([,'’ ]\d{3})+)(\.\d+)?)");
  static const RE2 kComma(R"((\d+|[1-9]\d{0,2}([.'’ ]\d{3})+)(,\d+)?)");
  return RE2::FullMatch(digits, decimal_mark == '.' ? kPoint : kComma);
}

}  // namespace

std::optional<char> EvidentDecimalMark(std::string_view cell) {
  const std::optional<Parts> parts = TakeApart(cell);
  if (!parts) return std::nullopt;
  const bool point = Fits(parts->digits, '.');
  if (point == Fits(parts->digits, ',')) return std::nullopt;
  return point ? '.' : ',';
}

std::optional<PlainNumber> ReadNumber(std::string_view cell,
                                      char decimal_mark) {
  std::optional<Parts> parts = TakeApart(cell);
  if (!parts) return std::nullopt;
  const char other = decimal_mark == '.' ? ',' : '.';
  const bool usual = Fits(parts->digits, decimal_mark);
  const bool unusual = Fits(parts->digits, other);
  if (!usual && !unusual) return std::nullopt;
  const char mark = usual ? decimal_mark : other;
  PlainNumber number = {
      parts->negative ? "-" : "",
      usual && unusual && parts->digits.find(other) != std::string::npos};
  for (const char c : parts->digits) {
    if (c == mark) number.text += '.';
    if (c >= '0' && c <= '9') number.text += c;
  }
  if (parts->percent) number.text += "e-2";
  return number;
}

}  // namespace tamis
