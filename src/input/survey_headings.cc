#include "input/survey_headings.h"

#include <fmt/format.h>

#include <algorithm>

#include "tamis/options.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Equal for "ResponseId" and "Response ID".
std::string Squeezed(std::string_view name) {
  std::string squeezed = Lower(name.substr(0, 100));
  std::erase(squeezed, ' ');
  return squeezed;
}

// Qualtrics ends its headings with a row of these, but not in a workbook.
bool HasImportId(std::string_view text) {
  static const RE2 kImportId(R"(\{["']+ImportId["']+:)", RE2::Latin1);
  return RE2::PartialMatch(ToRe2(text.substr(0, 1000)), kImportId);
}

}  // namespace

bool IsSurveyHeading(std::span<const std::string> header,
                     std::span<const std::string_view> row,
                     std::string_view next) {
  static const RE2 kOwnColumn("(start|end|recorded)date|responseid");
  static const RE2 kQuestionName(R"(q(id)?\d[\w.#]*|v\d+)");
  if (HasImportId(next.substr(0, next.find_first_of("\r\n")))) return true;
  size_t filled = 0;
  size_t responses = 0;
  size_t questions = 0;
  for (size_t i = 0; i < std::min(header.size(), row.size()); ++i) {
    const std::string name = Squeezed(header[i]);
    const std::string_view cell = Trim(row[i]);
    const std::string value = Squeezed(cell);
    const bool numbered = RE2::FullMatch(name, kQuestionName);
    // Qualtrics spells out its own columns, and has the questions' texts.
    if (HasImportId(cell) ||
        (RE2::FullMatch(value, kOwnColumn) && (value == name || numbered))) {
      return true;
    }
    questions += numbered && cell.ends_with('?') ? 1 : 0;
    // SurveyMonkey has nothing under its own, and the kinds of answer.
    if (cell == "Open-Ended Response" ||
        (name == "respondentid" && cell.empty() && header.size() > 2 &&
         i == 0 && Squeezed(header[1]) == "collectorid")) {
      return true;
    }
    responses += cell == "Response" ? 1 : 0;
    filled += cell.empty() ? 0 : 1;
  }
  return (responses > 0 && responses == filled) ||
         (questions > 1 && 2 * questions > filled);
}

std::vector<std::string> NamesWithChoices(std::span<const std::string> header,
                                          std::span<const std::string> row) {
  std::vector<std::string> names(header.begin(), header.end());
  const std::vector<std::string_view> cells(row.begin(), row.end());
  if (std::ranges::count(names, "") == 0 || !IsSurveyHeading(header, cells, ""))
    return names;
  std::string_view question;
  for (size_t i = 0; i < std::min(header.size(), row.size()); ++i) {
    if (!header[i].empty()) {
      question = Utf8Prefix(header[i], kMaxNameBytes);
    } else if (!row[i].empty() && IsUtf8(row[i])) {
      names[i] = fmt::format("{} - {}", question, row[i]);
    }
  }
  return names;
}

}  // namespace tamis
