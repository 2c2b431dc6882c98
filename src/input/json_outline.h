// The outline of JSON text, found without parsing it. A parser needs all of a
// value at once, and up to twenty times its size in memory.

#ifndef TAMIS_INPUT_JSON_OUTLINE_H_
#define TAMIS_INPUT_JSON_OUTLINE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"

namespace tamis {

// The most values, at any depth, that are parsed at once.
inline constexpr uint64_t kMaxJsonValues = 2000000;

// Follows one value, which may come in pieces and need not be valid.
class JsonOutline {
 public:
  // Takes the next piece. If the value ends in it, returns after how many
  // bytes. A number or a word ends before a comma or a closing bracket.
  std::optional<size_t> Feed(std::string_view piece);

  // Of the value so far and all those inside it. An empty array or object
  // counts twice.
  uint64_t values() const { return values_; }

 private:
  uint64_t depth_ = 0;
  uint64_t values_ = 1;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Fails if `json` has more than kMaxJsonValues values.
absl::Status CheckJsonSize(std::string_view json);

}  // namespace tamis

#endif  // TAMIS_INPUT_JSON_OUTLINE_H_
