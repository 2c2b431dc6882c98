#ifndef TAMIS_INPUT_JSON_VALUE_H_
#define TAMIS_INPUT_JSON_VALUE_H_

#include <fmt/format.h>
#include <simdjson.h>

#include <optional>
#include <string>

namespace tamis {

// A JSON string, number or boolean as the text that a CSV cell would hold, and
// null as empty text. Arrays and objects have none.
inline std::optional<std::string> ScalarText(simdjson::dom::element value) {
  if (value.is_array() || value.is_object()) return std::nullopt;
  if (value.is_null()) return "";
  if (value.is_string()) return std::string(value.get_string().value_unsafe());
  if (value.type() == simdjson::dom::element_type::DOUBLE) {
    return fmt::to_string(value.get_double().value_unsafe());  // 1.0 is "1".
  }
  return simdjson::minify(value);
}

}  // namespace tamis

#endif  // TAMIS_INPUT_JSON_VALUE_H_
