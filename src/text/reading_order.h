// Characters that make words look other than they are stored.

#ifndef TAMIS_TEXT_READING_ORDER_H_
#define TAMIS_TEXT_READING_ORDER_H_

#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// Unicode's controls for the start and end of a <bdo> element: an isolate
// (U+2066 to U+2069) with an override (U+202E or U+202D) in it.
// NOLINTBEGIN(misc-misleading-bidirectional)
inline constexpr std::string_view kStartRightToLeft =
    "\xe2\x81\xa6\xe2\x80\xae";
inline constexpr std::string_view kStartLeftToRight =
    "\xe2\x81\xa6\xe2\x80\xad";
// NOLINTEND(misc-misleading-bidirectional)
inline constexpr std::string_view kEndDirection = "\xe2\x81\xa9";

// Puts the letters of UTF-8 `*text` in the order in which they are read where
// an override has turned them round, and drops hair spaces inside words. If
// there was any of that, points `*text` at `*buffer` and returns true.
bool RewriteAsRead(std::string_view* text, std::string* buffer);

// Whether the character that ends before `at`, or starts there, can be part of
// a word. Invisible characters can.
bool IsInWordBefore(std::string_view text, size_t at);
bool IsInWordAt(std::string_view text, size_t at);

// `text` without the thin spaces inside its words, which may pass for no space
// or for a whole one. Nothing if it has none.
std::optional<std::string> WithoutThinSpaces(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_TEXT_READING_ORDER_H_
