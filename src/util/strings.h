// Abseil's string helpers for std::string_view, which is a different type from
// absl::string_view in some distributions' builds.

#ifndef TAMIS_UTIL_STRINGS_H_
#define TAMIS_UTIL_STRINGS_H_

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"

namespace tamis {

inline absl::string_view ToAbsl(std::string_view text) {
  return {text.data(), text.size()};
}

inline std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  return {trimmed.data(), trimmed.size()};
}

inline std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower(ToAbsl(text));
}

inline bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(ToAbsl(a), ToAbsl(b));
}

inline bool StartsWithIgnoreCase(std::string_view text,
                                 std::string_view prefix) {
  return absl::StartsWithIgnoreCase(ToAbsl(text), ToAbsl(prefix));
}

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";  // UTF-8's.

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size()
                                                      : 0);
}

// Removes the text up to the first `separator` from `*rest` and returns it.
inline std::string_view TakeUntil(std::string_view* rest, char separator) {
  const size_t end = rest->find(separator);
  const std::string_view taken = rest->substr(0, end);
  rest->remove_prefix(end == std::string_view::npos ? rest->size() : end + 1);
  return taken;
}

// The number that is all of `text`, if there is one and it fits.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

// The trimmed, non-empty items of a comma-separated list.
std::vector<std::string> SplitList(std::string_view list);

bool IsAscii(std::string_view text);
bool IsUtf8(std::string_view text);

// At most `limit` bytes of `text`, not cut inside a UTF-8 sequence.
std::string_view Utf8Prefix(std::string_view text, size_t limit);

// `text` as one line of valid UTF-8, for a terminal: control characters become
// spaces, and text past `limit` is dropped.
std::string OneLine(std::string_view text, size_t limit = 200);

// `text` as one line of printable ASCII, for headers and logs: other bytes
// become '?', and text past `limit` is dropped.
std::string Printable(std::string_view text, size_t limit = 200);

}  // namespace tamis

#endif  // TAMIS_UTIL_STRINGS_H_
