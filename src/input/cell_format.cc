#include "input/cell_format.h"

#include <fmt/format.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>

#include "absl/time/civil_time.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int64_t kSecondsPerDay = 86400;
constexpr double kDaysToYear10000 = 2958466;

std::string DateText(double days, const NumberStyle& style) {
  const int64_t seconds = std::llround(days * kSecondsPerDay);
  if (style.format == CellFormat::kTime) {
    return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                       seconds % 60);
  }
  // Day 60 is 29 February 1900, which never was.
  const absl::CivilSecond time =
      (style.from_1904 ? absl::CivilSecond(1904, 1, 1)
                       : absl::CivilSecond(1899, 12, days < 60 ? 31 : 30)) +
      seconds;
  std::string text =
      fmt::format("{}-{:02}-{:02}", time.year(), time.month(), time.day());
  if (seconds % kSecondsPerDay == 0) return text;
  return fmt::format("{} {:02}:{:02}:{:02}", text, time.hour(), time.minute(),
                     time.second());
}

}  // namespace

// The numbers are those of ECMA-376, part 1, 18.8.30. From 27 to 36 and 50 to
// 58, they are those of East Asia.
CellFormat BuiltInFormat(uint32_t id) {
  const auto in = [id](uint32_t low, uint32_t high) {
    return id >= low && id <= high;
  };
  if (in(9, 10)) return CellFormat::kPercentage;
  if (in(18, 21) || in(32, 33) || in(45, 47)) return CellFormat::kTime;
  return in(14, 22) || in(27, 36) || in(50, 58) ? CellFormat::kDate
                                                : CellFormat::kNumber;
}

CellFormat FormatOfCode(std::string_view code) {
  // Literal text, padding, and brackets other than those of elapsed time.
  static const RE2 kDecoration(
      R"("[^"]*"|[\\_*].|\[([^hms\]]|[^\]]{3})[^\]]*\]|general)");
  std::string bare = Lower(code);
  RE2::GlobalReplace(&bare, kDecoration, "");
  const auto has = [&bare](const char* letters) {
    return bare.find_first_of(letters) < bare.find(';');
  };
  if (has("dy") || (has("m") && !has("hs"))) return CellFormat::kDate;
  if (has("hs")) return CellFormat::kTime;
  return has("%") ? CellFormat::kPercentage : CellFormat::kNumber;
}

std::string NumberText(std::string_view stored, const NumberStyle& style) {
  // A whole number may be an id, of more digits than a double has.
  if (style.format == CellFormat::kNumber && ParseNumber<int64_t>(stored)) {
    return std::string(stored);
  }
  const std::optional<double> number = ParseNumber<double>(Trim(stored));
  if (!number) return std::string(stored);
  if ((style.format == CellFormat::kDate ||
       style.format == CellFormat::kTime) &&
      *number >= 0 && *number < kDaysToYear10000) {
    return DateText(*number, style);
  }
  std::string text = style.format == CellFormat::kPercentage
                         ? fmt::format("{:.15g}%", 100 * *number)
                         : fmt::format("{:.15g}", *number);
  std::ranges::replace(text, '.', style.decimal_mark);
  return text;
}

void UnescapeCellText(std::string* text) {
  if (text->find("_x") == std::string::npos) return;
  static const RE2 kEscape("(?s)(.*?)_x([0-9A-Fa-f]{4})_");
  // An escape is a unit of UTF-16, so two may make one character.
  icu::UnicodeString plain;
  re2::StringPiece rest(*text);
  std::string before;
  for (uint16_t unit = 0;
       RE2::Consume(&rest, kEscape, &before, RE2::Hex(&unit));) {
    plain.append(icu::UnicodeString::fromUTF8(before))
        .append(static_cast<char16_t>(unit));
  }
  plain.append(icu::UnicodeString::fromUTF8(std::string(rest)));
  text->clear();
  plain.toUTF8String(*text);
}

}  // namespace tamis
