// JSON objects as documents: one on each line, or in an array, or spread over
// lines one after another.

#include <simdjson.h>

#include <algorithm>

#include "input/json_outline.h"
#include "input/json_value.h"
#include "input/label_cells.h"
#include "input/layout.h"
#include "input/readers.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

constexpr std::string_view kSpaces = " \t\r\n";

// The value of the key `name`; an exact match wins over one in another case.
std::optional<element> Member(object row, std::string_view name) {
  std::optional<element> found;
  for (const auto [key, value] : row) {
    if (key == name) return value;
    if (!found && SameName(key, name)) found = value;
  }
  return found;
}

struct Found {
  std::vector<element> values;
  bool is_list = false;  // Even if of one value, or none.
};

// Appends what a path like "data.text", "turns.0.text" or "turns.*.text" leads
// to, with the elements of a list in its place. Returns whether it leads
// anywhere, if only into an empty list.
bool Follow(element value, std::string_view path, Found* found) {
  simdjson::dom::array list;
  const bool is_list = value.get(list) == simdjson::SUCCESS;
  if (path.empty() && !is_list) {
    found->values.push_back(value);
    return true;
  }
  object members;
  const bool is_object = value.get(members) == simdjson::SUCCESS;
  // A key may have dots of its own.
  if (const auto whole = is_object ? Member(members, path) : std::nullopt) {
    return Follow(*whole, {}, found);
  }
  const std::string_view step = path.empty() ? "*" : TakeUntil(&path, '.');
  if (step == "*") {
    found->is_list = true;
    bool any = value.is_null() || (is_list && list.size() == 0);
    if (is_list) {
      for (const element each : list) any |= Follow(each, path, found);
    } else if (is_object) {
      for (const auto each : members) any |= Follow(each.value, path, found);
    }
    return any;
  }
  if (is_object) {
    const std::optional<element> next =
        path.empty() ? std::nullopt : Member(members, step);
    return next && Follow(*next, path, found);
  }
  const auto index = ParseNumber<size_t>(step);
  element next;
  return is_list && index && list.at(*index).get(next) == simdjson::SUCCESS &&
         Follow(next, path, found);
}

absl::Status NoSuchKey(element whole, std::string_view name,
                       std::string_view option) {
  const object row = whole.get_object().value_unsafe();
  Found found;
  for (size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;) {
    const std::string path =
        fmt::format("{}.*{}", name.substr(0, dot), name.substr(dot));
    if (Follow(whole, path, &found) && !found.values.empty()) {
      return BadData("'{}' has several values; for all of them, give {} '{}'",
                     name.substr(0, dot), option, path);
    }
  }
  std::vector<Cell> cells;
  TAMIS_RETURN_IF_ERROR(AppendCells(row, &cells));
  std::vector<std::string> keys;
  keys.reserve(cells.size());
  for (Cell& cell : cells) keys.push_back(std::move(cell.column));
  for (const auto [key, value] : row) {
    element first;
    if (value.at(0).get(first) != simdjson::SUCCESS || !first.is_object() ||
        !Follow(first, name, &found)) {
      continue;
    }
    return BadData(
        "it has no column '{}'; if its rows are the list '{}', take them out, "
        "as with jq",
        name, OneLine(key));
  }
  return NoSuchColumn(name, option, keys);
}

absl::Status AppendText(element value, std::string_view name,
                        std::string* out) {
  if (value.is_string()) {
    *out += value.get_string().value_unsafe();
  } else if (const std::optional<std::string> text = ScalarText(value)) {
    *out += *text;
  } else {
    return BadData(
        "'{0}' is an object; name a key in it, as in '{0}.KEY' or '{0}.*.KEY'",
        name);
  }
  return absl::OkStatus();
}

class JsonReader {
 public:
  JsonReader(Stream* stream, Emitter* out)
      : stream_(stream),
        out_(out),
        options_(out->options()),
        text_met_(options_.text_columns.size()),
        features_met_(options_.feature_columns.size()) {}

  absl::Status Read() {
    const std::string_view start = SkipSpaces();
    const bool spread =
        start.starts_with('[') ||
        Trim(stream_->PeekLine(0).value_or(Stream::Line{}).text) == "{";
    TAMIS_RETURN_IF_ERROR(spread ? ReadValues() : ReadOneOnEachLine());
    TAMIS_RETURN_IF_ERROR(
        CheckAllMet(options_.text_columns, text_met_, "--text-column"));
    return CheckAllMet(options_.feature_columns, features_met_,
                       "--feature-column");
  }

 private:
  // Only here can reading go on after a broken object.
  absl::Status ReadOneOnEachLine() {
    const auto read = [&](std::string_view line, uint64_t number) {
      return Trim(line).empty() ? absl::OkStatus() : Emit(line, number);
    };
    return ForEachLine(stream_, out_, read, line_);
  }

  absl::Status ReadValues() {
    bool in_array = false;
    for (std::string_view rest; !(rest = SkipSpaces()).empty();) {
      if (in_array ? rest[0] == ']' : rest[0] == '[') {
        in_array = !in_array;
        Skip(1);
      } else if (rest[0] == ',') {
        Skip(1);
      } else {
        TAMIS_ASSIGN_OR_RETURN(const std::string_view value, PeekValue());
        TAMIS_RETURN_IF_ERROR(Emit(value, line_));
        Skip(value.size());
      }
    }
    TAMIS_RETURN_IF_ERROR(stream_->status());
    return in_array ? BadData("it is cut short: its array is never closed")
                    : absl::OkStatus();
  }

  absl::StatusOr<std::string_view> PeekValue() {
    JsonOutline outline;
    for (size_t size = 0; size <= kMaxDocumentBytes;) {
      const std::string_view piece = stream_->Peek(size + 1).substr(size);
      TAMIS_RETURN_IF_ERROR(stream_->status());
      const std::optional<size_t> end = outline.Feed(piece);
      size += end.value_or(piece.size());
      if (piece.empty() || size == 0) {
        return BadData(
            "it is cut short, or its brackets or quotes do not match from "
            "line {} on",
            line_);
      }
      if (end) return stream_->buffered().substr(0, size);
    }
    return At(fmt::format("line {}", line_), DocumentTooLarge());
  }

  void Skip(size_t size) {
    line_ += static_cast<uint64_t>(
        std::ranges::count(stream_->buffered().substr(0, size), '\n'));
    stream_->Skip(size);
  }

  // Returns what follows them, which is empty only at the end.
  std::string_view SkipSpaces() {
    while (true) {
      const std::string_view bytes = stream_->Peek(1);
      const size_t spaces =
          std::min(bytes.find_first_not_of(kSpaces), bytes.size());
      if (spaces == 0) return bytes;
      Skip(spaces);
    }
  }

  absl::Status Emit(std::string_view json, uint64_t line) {
    Item* item = out_->Begin(line);
    item->error = Parse(json, item);
    return out_->Emit();
  }

  absl::Status Parse(std::string_view json, Item* item) {
    TAMIS_RETURN_IF_ERROR(CheckJsonSize(json));
    object row;
    simdjson::error_code error =
        parser_.parse(json.data(), json.size()).get(row_);
    if (error == simdjson::SUCCESS) error = row_.get(row);
    if (error == simdjson::SUCCESS) return Fill(row, item);
    if (!IsUtf8(json)) return out_->WrongEncoding();
    if (static const RE2 kPythons(R"([:,\[]\s*(NaN|-?Infinity)\s*[,\]}])");
        RE2::PartialMatch(ToRe2(json), kPythons)) {
      return BadData("it has NaN or Infinity, which JSON has not; write null");
    }
    return BadData("it is not a JSON object: {}",
                   simdjson::error_message(error));
  }

  absl::Status Fill(object row, Item* item) {
    if (row.size() > kMaxColumns) {
      return OverLimit("it has more than {} keys", kMaxColumns);
    }
    // Where the model has columns of its own, each row may have those or not.
    if (columns_.id.empty() || !options_.model_text_columns.empty() ||
        !options_.model_label_column.empty() ||
        !options_.model_indicator_columns.empty()) {
      columns_ = ChooseColumns(
          options_, [this](std::string_view name) { return Find(name); });
    }
    TAMIS_RETURN_IF_ERROR(FillId(item));
    if (options_.keep_columns) {
      for (const auto [key, value] : row) {
        item->columns.push_back(
            {std::string(key),
             value.is_string() ? *ScalarText(value) : simdjson::minify(value)});
        item->is_json.push_back(!value.is_string());
      }
    }
    TAMIS_RETURN_IF_ERROR(options_.table ? FillCells(row, item)
                                         : FillText(item));
    TAMIS_RETURN_IF_ERROR(FillFeatures(item));
    TAMIS_RETURN_IF_ERROR(FillWeight(item));
    return out_->needs_labels() ? FillLabel(item) : absl::OkStatus();
  }

  // Sets `found_` to what `path` leads to in the row in hand.
  bool Find(std::string_view path) {
    found_.values.clear();
    found_.is_list = false;
    return Follow(row_, path, &found_);
  }

  // Appends all that was found, a line for each.
  absl::Status AppendFound(std::string_view path, std::string* out) const {
    for (size_t i = 0; i < found_.values.size(); ++i) {
      if (i > 0) *out += '\n';
      TAMIS_RETURN_IF_ERROR(AppendText(found_.values[i], path, out));
    }
    return absl::OkStatus();
  }

  absl::Status FillId(Item* item) {
    absl::Status status;
    if (!Find(columns_.id)) {
      if (options_.id_column.empty()) return status;
      status = NoSuchKey(row_, columns_.id, "--id-column");
    } else if (found_.values.size() > 1) {
      status = BadData("'{}' is a list, not a single value", columns_.id);
    } else {
      status = AppendFound(columns_.id, &item->id);
    }
    return options_.id_column.empty() ? absl::OkStatus() : status;
  }

  absl::Status FillCells(object row, Item* item) const {
    item->type = Document::Type::kRow;
    TAMIS_RETURN_IF_ERROR(AppendCells(row, &item->cells));
    std::erase_if(item->cells, [&](const Cell& cell) {
      return SameName(cell.column, columns_.label) ||
             SameName(cell.column, columns_.id) ||
             (!options_.weight_column.empty() &&
              SameName(cell.column, options_.weight_column));
    });
    for (Cell& cell : item->cells) {
      if (cell.decimal_mark == 0) cell.decimal_mark = options_.decimal_mark;
    }
    return absl::OkStatus();
  }

  // Many programs leave out the key of an empty value, so one key is enough.
  absl::Status FillText(Item* item) {
    bool any = false;
    for (size_t i = 0; i < columns_.text.size(); ++i) {
      if (i > 0) item->content += '\n';
      const std::string& name = columns_.text[i];
      if (!Find(name)) continue;
      any = any_text_ = true;
      if (i < text_met_.size()) text_met_[i] = true;
      TAMIS_RETURN_IF_ERROR(AppendFound(name, &item->content));
    }
    return any ? absl::OkStatus()
               : NoSuchKey(row_, columns_.text[0], "--text-column");
  }

  absl::Status FillFeatures(Item* item) {
    for (size_t i = 0; i < columns_.features.size(); ++i) {
      const std::string& name = columns_.features[i];
      if (!Find(name)) continue;
      if (i < features_met_.size()) features_met_[i] = true;
      const bool number =
          found_.values.size() == 1 && found_.values[0].is_number();
      Cell cell = {name, "", number ? '.' : options_.decimal_mark};
      TAMIS_RETURN_IF_ERROR(AppendFound(name, &cell.value));
      item->cells.push_back(std::move(cell));
    }
    return absl::OkStatus();
  }

  absl::Status FillWeight(Item* item) {
    const std::string& name = options_.weight_column;
    if (name.empty()) return absl::OkStatus();
    if (!Find(name)) {
      return options_.weights_are_optional
                 ? absl::OkStatus()
                 : NoSuchKey(row_, name, "--weight-column");
    }
    std::string cell;
    TAMIS_RETURN_IF_ERROR(AppendFound(name, &cell));
    const bool comma = options_.decimal_mark == ',' && !cell.empty() &&
                       !found_.values[0].is_number();
    TAMIS_ASSIGN_OR_RETURN(item->weight, ReadWeight(cell, comma ? ',' : '.'));
    return absl::OkStatus();
  }

  absl::Status FillLabel(Item* item) {
    for (const std::string& name : columns_.indicators) {
      if (!Find(name)) return NoSuchKey(row_, name, "--label-column");
      std::string cell;
      TAMIS_RETURN_IF_ERROR(AppendFound(name, &cell));
      TAMIS_ASSIGN_OR_RETURN(const bool has, ReadIndicator(name, cell));
      if (has) item->labels.push_back(name);
    }
    if (!columns_.indicators.empty()) return absl::OkStatus();
    if (std::ranges::count(columns_.text, columns_.label) > 0) {
      return BadData("--text-column {} is the label's key", columns_.label);
    }
    if (!Find(columns_.label)) {
      return NoSuchKey(row_, columns_.label, "--label-column");
    }
    if (!found_.is_list) return AppendFound(columns_.label, &item->label);
    for (const element value : found_.values) {
      std::string label;
      TAMIS_RETURN_IF_ERROR(AppendText(value, columns_.label, &label));
      // Annotations of the same span or document may name one label many times.
      if (!Trim(label).empty() && item->labels.size() <= kMaxLabels &&
          std::ranges::count(item->labels, label) == 0) {
        item->labels.push_back(std::move(label));
      }
    }
    return absl::OkStatus();
  }

  // A key that no row has, while the others are there, is probably mistyped.
  absl::Status CheckAllMet(const std::vector<std::string>& keys,
                           const std::vector<bool>& met,
                           std::string_view option) const {
    const auto unmet = std::ranges::find(met, false);
    if (!any_text_ || unmet == met.end()) return absl::OkStatus();
    const std::string fault =
        fmt::format("no row has the key '{}'",
                    keys[static_cast<size_t>(unmet - met.begin())]);
    if (options_.need_labels) return BadData("{}; check {}", fault, option);
    out_->Note(fmt::format("{}: {}", out_->path(), fault));
    return absl::OkStatus();
  }

  Stream* const stream_;
  Emitter* const out_;
  const InputOptions& options_;
  ColumnNames columns_;  // Of the row in hand.
  // Whether a row has had each of the keys that the options name.
  std::vector<bool> text_met_, features_met_;
  bool any_text_ = false;
  simdjson::dom::parser parser_;
  element row_;
  Found found_;
  uint64_t line_ = 1;
};

}  // namespace

absl::Status ReadJson(Stream* stream, Emitter* out) {
  return JsonReader(stream, out).Read();
}

}  // namespace tamis
