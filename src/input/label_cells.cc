#include "input/label_cells.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "input/json_value.h"
#include "tamis/options.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// One more than a document can have is enough to have it refused.
void AddLabel(std::string_view label, std::vector<std::string>* labels) {
  label = Trim(label);
  if (!label.empty() && labels->size() <= kMaxLabels) {
    labels->emplace_back(label);
  }
}

bool SplitJsonList(std::string_view list, std::vector<std::string>* labels) {
  simdjson::dom::parser parser;
  simdjson::dom::array elements;
  if (list.size() > 8 * kMaxLabels * kMaxNameBytes ||
      parser.parse(list.data(), list.size()).get(elements) !=
          simdjson::SUCCESS) {
    return false;
  }
  for (const simdjson::dom::element element : elements) {
    AddLabel(ScalarText(element).value_or(simdjson::minify(element)), labels);
  }
  return true;
}

// Returns false if `cell` is not written as a list.
bool SplitBracketed(std::string_view cell, std::vector<std::string>* labels) {
  static const RE2 kChoices(R"((?s)\{\s*"choices"\s*:\s*(\[.*\])\s*\})");
  static const RE2 kElement(
      R"x(\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(-?[\d.]+))\s*,?)x");
  static const RE2 kEscape(R"(\\(.))");
  if (re2::StringPiece list;
      cell.starts_with('{') && RE2::FullMatch(ToRe2(cell), kChoices, &list)) {
    cell = {list.data(), list.size()};
  }
  if (!cell.starts_with('[') || !cell.ends_with(']')) return false;
  if (SplitJsonList(cell, labels)) return true;
  re2::StringPiece rest = ToRe2(Trim(cell.substr(1, cell.size() - 2)));
  std::vector<std::string> elements;
  for (std::array<std::string, 3> forms;
       RE2::Consume(&rest, kElement, forms.data(), &forms[1], &forms[2]);) {
    std::string element = forms[0] + forms[1] + forms[2];
    RE2::GlobalReplace(&element, kEscape, "\\1");
    AddLabel(element, &elements);
  }
  if (!rest.empty()) return false;
  labels->insert(labels->end(), elements.begin(), elements.end());
  return true;
}

absl::Status SeveralLabels(std::string_view cell, char separator) {
  return BadData(
      "rows seem to have several labels, as in '{}'; give --multi-label{}, or "
      "--single-label if that is one label",
      OneLine(cell),
      separator == ',' ? ""
                       : fmt::format(" --label-separator '{}'", separator));
}

absl::Status OtherSeparator(std::string_view cell, char separator) {
  return BadData(
      "'{}' seems to be several labels; give --label-separator '{}', or "
      "--label-separator ',' if that is one label",
      OneLine(cell), separator);
}

}  // namespace

void SplitLabels(std::string_view cell, std::string_view separator,
                 std::vector<std::string>* labels) {
  cell = Trim(cell);
  if (SplitBracketed(cell, labels)) return;
  if (separator.empty()) separator = ",";
  for (const absl::string_view part :
       absl::StrSplit(ToAbsl(cell), ToAbsl(separator))) {
    AddLabel({part.data(), part.size()}, labels);
  }
}

std::string JoinLabels(std::span<const std::string> labels,
                       std::string_view separator) {
  if (separator.empty()) separator = ",";
  const auto plain = [separator](const std::string& label) {
    return label.find(separator) == std::string::npos &&
           !label.starts_with('[') && !label.starts_with('{');
  };
  if (std::ranges::all_of(labels, plain)) {
    return fmt::to_string(fmt::join(labels, separator));
  }
  std::vector<std::string> escaped;
  for (const std::string& label : labels) {
    escaped.push_back(
        absl::StrReplaceAll(label, {{"\\", "\\\\"}, {"\"", "\\\""}}));
  }
  return fmt::format(R"(["{}"])", fmt::join(escaped, R"(", ")"));
}

absl::StatusOr<bool> ReadIndicator(std::string_view column,
                                   std::string_view cell) {
  cell = Trim(cell);
  if (cell.empty() || cell == "0") return false;
  static const RE2 kYes(R"((?i)1([.,]0+)?|true|yes|y|x)");
  static const RE2 kNo(R"((?i)0[.,]0+|false|no|n)");
  // Survey tools write a choice's own name where it was chosen.
  if (RE2::FullMatch(ToRe2(cell), kYes) ||
      EqualsIgnoreCase(cell, Trim(column))) {
    return true;
  }
  if (RE2::FullMatch(ToRe2(cell), kNo)) return false;
  return BadData("its label column '{}' has '{}', not 0 or 1", OneLine(column),
                 OneLine(cell, 40));
}

ListDetector::ListDetector(std::span<const std::string> known, bool multi_label)
    : multi_label_(multi_label), cells_(known.begin(), known.end()) {}

absl::Status ListDetector::Add(std::string_view cell) {
  if (!multi_label_) return AddOne(cell);
  std::vector<std::string> labels;
  // A list in brackets leaves no doubt where its labels end.
  if (SplitBracketed(Trim(cell), &labels)) return absl::OkStatus();
  SplitLabels(cell, ",", &labels);
  for (const std::string& label : labels) TAMIS_RETURN_IF_ERROR(AddOne(label));
  return absl::OkStatus();
}

absl::Status ListDetector::AddOne(std::string_view cell) {
  cell = Trim(cell);
  // With more, the labels are refused anyway.
  if (cells_.size() > kMaxLabels || cell.size() > 4 * kMaxNameBytes ||
      cells_.contains(ToAbsl(cell))) {
    return absl::OkStatus();
  }
  cells_.emplace(cell);
  std::vector<std::string> parts;
  // Not so an interval like [0, 10].
  if (SplitBracketed(cell, &parts) && parts.size() > 1 &&
      cell.find_first_of("'\"") != std::string_view::npos) {
    return SeveralLabels(cell, ',');
  }
  if (parts.size() == 1) cells_.insert(parts[0]);
  // Microsoft Forms ends each choice with this.
  if (cell.ends_with(';')) cells_.emplace(cell.substr(0, cell.size() - 1));
  // Half a star, where the decimal mark is a comma; or 4/5, four stars of five.
  static const RE2 kRating(R"(\d,(0|5|00|50)|\d+ ?/ ?\d+)");
  for (const char separator : std::string_view(",;|#+/ ")) {
    parts.clear();
    SplitLabels(cell, {&separator, 1}, &parts);
    if (parts.size() > 1 && parts[0] != parts[1] &&
        !RE2::FullMatch(ToRe2(cell), kRating)) {
      suspects_.push_back({std::string(cell), separator, parts});
    }
  }
  for (const auto& [whole, separator, pieces] : suspects_) {
    if (std::ranges::all_of(pieces, [this](const std::string& piece) {
          return cells_.contains(piece);
        })) {
      return multi_label_ ? OtherSeparator(whole, separator)
                          : SeveralLabels(whole, separator);
    }
  }
  return absl::OkStatus();
}

}  // namespace tamis
