#include "input/json_outline.h"

#include <algorithm>

#include "util/status.h"

namespace tamis {

std::optional<size_t> JsonOutline::Feed(std::string_view piece) {
  for (size_t i = 0; i < piece.size(); ++i) {
    if (in_string_) {
      if (std::exchange(escaped_, false)) continue;
      while (i < piece.size() && piece[i] != '"' && piece[i] != '\\') ++i;
      if (i == piece.size()) break;
      escaped_ = in_string_ = piece[i] == '\\';
      continue;
    }
    switch (piece[i]) {
      case '"':
        in_string_ = true;
        break;
      case '[':
      case '{':
        ++depth_;
        ++values_;
        break;
      case ',':
        if (depth_ == 0) return i;
        ++values_;
        break;
      case ']':
      case '}':
        if (depth_ == 0) return i;
        if (--depth_ == 0) return i + 1;
        break;
      default:
        break;
    }
  }
  return std::nullopt;
}

absl::Status CheckJsonSize(std::string_view json) {
  if (json.size() <= kMaxJsonValues) return absl::OkStatus();
  // A parser indexes all of the text, even what follows the first value.
  uint64_t values = 0;
  while (!json.empty() && values <= kMaxJsonValues) {
    JsonOutline outline;
    const size_t end = outline.Feed(json).value_or(json.size());
    json.remove_prefix(std::max<size_t>(end, 1));
    values += outline.values();
  }
  if (values <= kMaxJsonValues) return absl::OkStatus();
  return OverLimit("it has more than {} JSON values", kMaxJsonValues);
}

}  // namespace tamis
