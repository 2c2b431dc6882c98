// Whatever the bytes, a row is valid UTF-8 or an error, rows come in order, and
// their results in JSON are valid. The first bytes choose the options.

#include <simdjson.h>

#include <array>

#include "fuzz/fuzzing.h"
#include "fuzz/read_bytes.h"
#include "input/votes.h"
#include "output/result_table.h"
#include "text/row.h"
#include "util/coding.h"
#include "util/strings.h"

namespace tamis {
namespace {

using Choices = std::array<uint8_t, 8>;

InputOptions OptionsFrom(const Choices& choices) {
  constexpr std::array kFormats = {Format::kAuto,  Format::kCsv,
                                   Format::kTsv,   Format::kJsonl,
                                   Format::kLines, Format::kFastText};
  constexpr std::array kEncodings = {"",       "",          "latin1",
                                     "utf-16", "shift_jis", "iso-2022-jp"};
  constexpr std::array kColumns = {"",      "1",  "2", "3",   "text",
                                   "label", "id", "a", "a.0", "a.*.b"};
  const auto pick = [&](const auto& from, size_t place) {
    return from[choices[place] % from.size()];
  };
  const auto bit = [&](int place) {
    return (choices[6 + place / 8] >> place % 8 & 1) != 0;
  };
  InputOptions options;
  options.format = pick(kFormats, 0);
  options.encoding = pick(kEncodings, 1);
  options.table = bit(0);
  options.need_labels = bit(1);
  options.keep_columns = bit(2);
  options.quotes = !bit(3);
  if (bit(4)) options.header = bit(5);
  if (bit(6)) options.labels = InputOptions::Labels::kAny;
  if (bit(7)) options.decimal_mark = ',';
  const std::string text = pick(kColumns, 2);
  const std::string label = pick(kColumns, 3);
  const std::string other = pick(kColumns, 4);
  // Either the user names the columns, or the model remembers them.
  const bool named = !bit(8);
  if (!text.empty() && !options.table) {
    (named ? options.text_columns : options.model_text_columns) = {text};
  }
  if (!other.empty() && !label.empty() && bit(9)) {
    (named ? options.indicator_columns : options.model_indicator_columns) = {
        label, other};
  } else {
    (named ? options.label_column : options.model_label_column) = label;
    if (!other.empty() && !options.table) {
      (named ? options.feature_columns
             : options.model_feature_columns) = {other};
    }
  }
  (bit(10) ? options.id_column : options.weight_column) = pick(kColumns, 5);
  return options;
}

void Check(std::vector<Item> items, const InputOptions& options) {
  ResultTable csv(ResultTable::Style::kCsv, /*raw_cells=*/false, options);
  const ResultTable json(ResultTable::Style::kJsonl, false, options);
  std::string output;
  if (!items.empty()) csv.AppendHeader(items[0], &output);
  RowEncoder encoder;
  Votes votes;
  simdjson::dom::parser parser;
  uint64_t line = 0;
  for (Item& item : items) {
    if (item.type == Document::Type::kMail) return;
    Require(item.line >= std::exchange(line, item.line), "rows are in order");
    if (csv.CheckColumns(item).ok()) {
      csv.AppendRow(item, item.error, {}, &output);
    }
    output.clear();
    json.AppendRow(item, item.error, {}, &output);
    Require(parser.parse(output).error() == simdjson::SUCCESS,
            "this is JSON: " + output);
    if (!item.error.ok()) continue;
    Require(IsUtf8(item.content + item.label), "the row is UTF-8");
    if (encoder.Encode(item.cells, {}, &output).ok()) {
      Require(IsUtf8(output), "its cells are UTF-8");
    }
    if (options.need_labels) votes.Cast(&item);
  }
}

}  // namespace

void Fuzz(std::string_view input) {
  if (input.size() < sizeof(Choices)) return;
  const auto choices = Decoder(input).Get<Choices>();
  const InputOptions options = OptionsFrom(choices);
  Check(ReadBytes(input.substr(sizeof(choices)),
                  /*chunk=*/choices[0] < 128 ? input.size() : 16,
                  options.format, options),
        options);
}

}  // namespace tamis
