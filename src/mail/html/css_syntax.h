// The pieces that CSS is written in.

#ifndef TAMIS_MAIL_HTML_CSS_SYNTAX_H_
#define TAMIS_MAIL_HTML_CSS_SYNTAX_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// The characters at which a piece of CSS ends.
class CssStops {
 public:
  enum Role : uint8_t { kNone, kStop, kNesting };

  constexpr explicit CssStops(std::string_view stops) {
    for (const char c : std::string_view("\"'\\/()[]{}")) Set(c, kNesting);
    for (const char c : stops) Set(c, kStop);
  }

  Role operator[](char c) const { return roles_[static_cast<uint8_t>(c)]; }

 private:
  constexpr void Set(char c, Role role) {
    roles_[static_cast<uint8_t>(c)] = role;
  }

  std::array<Role, 256> roles_{};
};

inline constexpr CssStops kCssSpace(" \t\n");
inline constexpr CssStops kCssComma(",");

// Takes the text up to the first of `stops` that lies outside strings, comments
// and brackets. The stop stays in `*rest`.
std::string_view TakeCss(std::string_view* rest, const CssStops& stops);

// The same, and takes the stop too.
std::string_view TakeCssItem(std::string_view* rest, const CssStops& stops);

// Whether `text` is free of comments and escapes.
inline bool IsPlainCss(std::string_view text) {
  return text.find("/*") == std::string_view::npos &&
         text.find('\\') == std::string_view::npos;
}

// `text` trimmed, with a space for each comment and its escapes resolved. The
// result lies in `text` or in `*buffer`.
std::string_view PlainCss(std::string_view text, std::string* buffer);

struct Dimension {
  float number;
  std::string_view unit;  // May be empty.
};

// A number, and whatever follows it.
std::optional<Dimension> ParseDimension(std::string_view text);

// What lies in the brackets, if all of `text` is a call of `function`.
std::optional<std::string_view> Arguments(std::string_view text,
                                          std::string_view function);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_CSS_SYNTAX_H_
