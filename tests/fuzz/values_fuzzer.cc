// The parsers of cells, options and other short texts. Where Tamis also writes
// such a text, it reads back what it wrote.

#include <fmt/format.h>

#include <algorithm>

#include "classifier/featurizer.h"
#include "fuzz/fuzzing.h"
#include "fuzz/read_bytes.h"
#include "input/label_cells.h"
#include "mail/user.h"
#include "output/result_table.h"
#include "server/address.h"
#include "store/redis/redis.h"
#include "tamis/settings.h"
#include "text/label_key.h"
#include "text/numbers.h"
#include "util/strings.h"
#include "util/time.h"

namespace tamis {
namespace {

void CheckNumber(std::string_view cell) {
  const std::optional<double> point = ReadNumber(cell, '.');
  const std::optional<double> comma = ReadNumber(cell, ',');
  Require(point == comma || IsAmbiguousNumber(cell),
          "the decimal mark settles only ambiguous numbers");
  Require(!EvidentDecimalMark(cell) || !IsAmbiguousNumber(cell),
          "an ambiguous number shows no mark");
  if (IsShortestNumber(cell, '.')) {
    Require(point && fmt::to_string(*point) == cell, "it is the shortest form");
  }
  IsHugeNumber(cell);
}

void CheckLabels(std::string_view cell) {
  for (const char* separator : {",", "#"}) {
    std::vector<std::string> labels;
    SplitLabels(cell, separator, &labels);
    std::vector<std::string> again;
    SplitLabels(JoinLabels(labels, separator), separator, &again);
    Require(again == labels, "labels read back");
  }
  LabelKey(cell);
}

void CheckCell(std::string_view text) {
  // Line breaks are read as LF, and binary files are refused.
  if (std::ranges::any_of(
          text, [](uint8_t c) { return c < ' ' && c != '\n' && c != '\t'; })) {
    return;
  }
  for (const Format format : {Format::kCsv, Format::kTsv}) {
    const char delimiter = format == Format::kCsv ? ',' : '\t';
    std::string file = fmt::format("label{0}text\na{0}b\nc{0}", delimiter);
    AppendSpreadsheetCell(text, delimiter, /*raw=*/false, &file);
    file += '\n';
    const std::vector<Item> rows = ReadBytes(file, file.size(), format, {});
    Require(rows.size() == 2 && rows[1].content == text,
            "this reads back:\n" + file);
  }
}

void CheckOptions(std::string_view text) {
  const absl::StatusOr<ModelOptions> options = ParseOptions(text);
  if (!options.ok()) return;
  const std::string stored = FormatOptions(*options);
  const absl::StatusOr<ModelOptions> again = ParseOptions(stored);
  Require(again.status());
  Require(FormatOptions(*again) == stored, "these read back:\n" + stored);
  Require(CheckSameModel(*options, *again));
  Featurizer::Make(*options).IgnoreError();
}

}  // namespace

void Fuzz(std::string_view input) {
  // The readers refuse any other cell.
  if (IsUtf8(input)) {
    CheckNumber(input);
    CheckLabels(input);
    CheckCell(input);
  }
  CheckOptions(input);
  ParseSize(input).IgnoreError();
  ParseTime(input).IgnoreError();
  Address::Parse(input).IgnoreError();
  Network::Parse(input).IgnoreError();
  RedisUrl::Parse(std::string(input)).IgnoreError();
  MailUser::Of(input);
  PlaceOfFolder(input);
}

}  // namespace tamis
