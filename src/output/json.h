// Results as JSON, the same on the command line and over a socket.

#ifndef TAMIS_OUTPUT_JSON_H_
#define TAMIS_OUTPUT_JSON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "tamis/result.h"

namespace tamis {

struct FlagGrounds;

// Appends compact JSON to a string as it goes, building no tree.
class JsonWriter {
 public:
  explicit JsonWriter(std::string* out) : out_(out) {}

  // Brackets: '{' and '}', or '[' and ']'.
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  JsonWriter& Key(std::string_view key);
  JsonWriter& Raw(std::string_view json);

  // A string, with any invalid UTF-8 replaced; a number, which is null unless
  // it is finite; a boolean; an optional; a map with string keys; or a list.
  template <typename T>
  JsonWriter& Value(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      return String(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      return Raw(value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      return Raw(std::to_string(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      return Number(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? Value(*value) : Raw("null");
    } else if constexpr (requires { value.begin()->second; }) {
      Open('{');
      for (const auto& member : value) Member(member.first, member.second);
      return Close('}');
    } else {
      Open('[');
      for (const auto& element : value) Value(element);
      return Close(']');
    }
  }

  template <typename T>
  JsonWriter& Member(std::string_view key, const T& value) {
    return Key(key).Value(value);
  }

 private:
  JsonWriter& String(std::string_view text);
  JsonWriter& Number(double number);
  void Separate();

  std::string* const out_;
  bool needs_comma_ = false;
};

// Each adds members to an object that is open.
void AddMembers(const Result& result, JsonWriter* json);
void AddMembers(const Receipt& receipt, JsonWriter* json);
void AddMembers(const Report& report, JsonWriter* json);
void AddMembers(const ModelInfo& info, JsonWriter* json);
void AddError(const absl::Status& error, JsonWriter* json);
// With the `top` strongest contributions, or all for 0.
void AddMembers(const Explanation& explanation,
                const std::optional<FlagGrounds>& grounds, size_t top,
                JsonWriter* json);

// The likes of "2027-01-02T10:00:00Z".
std::string FormatTime(int64_t unix_microseconds);

}  // namespace tamis

#endif  // TAMIS_OUTPUT_JSON_H_
