#include "input/json_value.h"

#include <fmt/format.h>

#include "input/input.h"
#include "util/status.h"

namespace tamis {
namespace {

// Each cell has its own copy of the names above it.
constexpr size_t kMaxPrefixBytes = 256;

absl::Status AppendCellsUnder(const std::string& prefix,
                              simdjson::dom::object row,
                              std::vector<Cell>* cells) {
  if (prefix.size() > kMaxPrefixBytes) {
    return OverLimit("the name of a nested object is longer than {} bytes",
                     kMaxPrefixBytes);
  }
  for (const auto [key, value] : row) {
    std::string name = prefix + std::string(key);
    if (simdjson::dom::object inner; value.get(inner) == simdjson::SUCCESS) {
      TAMIS_RETURN_IF_ERROR(AppendCellsUnder(name + '.', inner, cells));
    } else if (cells->size() == kMaxColumns) {
      return OverLimit("the row has more than {} columns", kMaxColumns);
    } else {
      cells->push_back(
          {std::move(name),
           value.is_array() ? simdjson::minify(value) : *ScalarText(value),
           value.is_number() ? '.' : '\0'});
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<std::string> ScalarText(simdjson::dom::element value) {
  if (value.is_array() || value.is_object()) return std::nullopt;
  if (value.is_null()) return "";
  if (value.is_string()) return std::string(value.get_string().value_unsafe());
  if (value.type() == simdjson::dom::element_type::DOUBLE) {
    return fmt::to_string(value.get_double().value_unsafe());  // 1.0 is "1".
  }
  return simdjson::minify(value);
}

absl::Status AppendCells(simdjson::dom::object row, std::vector<Cell>* cells) {
  return AppendCellsUnder("", row, cells);
}

}  // namespace tamis
