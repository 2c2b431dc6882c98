// The pieces that CSS is written in.

#ifndef TAMIS_MAIL_HTML_CSS_SYNTAX_H_
#define TAMIS_MAIL_HTML_CSS_SYNTAX_H_

#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// Takes the text up to the first of `stops` that lies outside strings, comments
// and brackets. The stop stays in `*rest`.
std::string_view TakeCss(std::string_view* rest, std::string_view stops);

// The same, and takes the stop too.
std::string_view TakeCssItem(std::string_view* rest, std::string_view stops);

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
