#include <simdjson.h>

#include "input/json_value.h"
#include "input/layout.h"
#include "input/readers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

std::string_view NameOr(std::string_view name, std::string_view usual) {
  return name.empty() ? usual : name;
}

// The value of the key `name`; an exact match wins over one in another case.
std::optional<element> Member(object row, std::string_view name) {
  std::optional<element> found;
  for (const auto [key, value] : row) {
    if (key == name) return value;
    if (!found && SameName(key, name)) found = value;
  }
  return found;
}

// Appends the value of `name` to `*out`.
absl::Status Take(object row, std::string_view name, std::string_view option,
                  bool required, std::string* out) {
  const std::optional<element> value = Member(row, name);
  if (!value) {
    if (!required) return absl::OkStatus();
    std::vector<std::string> keys;
    for (const auto member : row) keys.emplace_back(member.key);
    return NoSuchColumn(name, option, keys);
  }
  if (value->is_string()) {
    *out += value->get_string().value_unsafe();
  } else if (const std::optional<std::string> text = ScalarText(*value)) {
    *out += *text;
  } else if (required) {
    return BadData("'{}' is a list or an object, not a single value", name);
  }
  return absl::OkStatus();
}

absl::Status Fill(object row, const Emitter& out, Item* item) {
  const InputOptions& options = out.options();
  if (row.size() > kMaxColumns) {
    return OverLimit("it has more than {} keys", kMaxColumns);
  }
  const std::string_view label = NameOr(options.label_column, "label");
  const std::string_view id = NameOr(options.id_column, "id");
  TAMIS_RETURN_IF_ERROR(
      Take(row, id, "--id-column", !options.id_column.empty(), &item->id));
  if (options.keep_columns) {
    for (const auto [key, value] : row) {
      item->columns.push_back(
          {std::string(key),
           value.is_string() ? *ScalarText(value) : simdjson::minify(value)});
      item->is_json.push_back(!value.is_string());
    }
  }
  if (options.table) {
    item->type = Document::Type::kRow;
    for (const auto [key, value] : row) {
      if (SameName(key, label) || SameName(key, id)) continue;
      item->cells.push_back({std::string(key), ScalarText(value).value_or(
                                                   simdjson::minify(value))});
    }
  } else if (options.text_columns.empty()) {
    TAMIS_RETURN_IF_ERROR(
        Take(row, "text", "--text-column", true, &item->content));
  }
  for (const std::string& name : options.text_columns) {
    if (&name != options.text_columns.data()) item->content += '\n';
    TAMIS_RETURN_IF_ERROR(
        Take(row, name, "--text-column", true, &item->content));
  }
  return Take(row, label, "--label-column", out.needs_labels(), &item->label);
}

}  // namespace

absl::Status ReadJsonLines(Stream* stream, Emitter* out) {
  simdjson::dom::parser parser;
  bool first = true;
  return ForEachLine(stream, out, [&](std::string_view line, uint64_t number) {
    line = Trim(line);
    if (line.empty()) return absl::OkStatus();
    if (std::exchange(first, false) && (line == "{" || line.starts_with('['))) {
      return BadData(
          "it is one JSON document, not one object on each line; convert it, "
          "as with jq -c '.[]'");
    }
    Item* item = out->Begin(number);
    object row;
    const simdjson::error_code error =
        parser.parse(line.data(), line.size()).get(row);
    if (error == simdjson::SUCCESS) {
      item->error = Fill(row, *out, item);
    } else if (!IsUtf8(line)) {
      item->content = line;  // Emit() says what is wrong with it.
    } else {
      item->error = BadData("it is not a JSON object: {}",
                            simdjson::error_message(error));
    }
    return out->Emit();
  });
}

}  // namespace tamis
