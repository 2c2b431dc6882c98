#include "mail/html/css_syntax.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "mail/html/keywords.h"
#include "mail/html/tokenizer.h"
#include "util/strings.h"

namespace tamis {
namespace {

// These give the place of the last character of what starts at `at`.

size_t CommentEnd(std::string_view text, size_t at) {
  return std::min(text.find("*/", at + 2), text.size()) + 1;
}

size_t QuotedEnd(std::string_view text, size_t at, char closer) {
  while (++at < text.size() && text[at] != closer) {
    if (text[at] == '\n' && closer != ')') break;
    if (text[at] == '\\') ++at;
  }
  return at;
}

// Whether the bracket at `at` opens an address without quotes.
bool OpensBareUrl(std::string_view text, size_t at) {
  if (at < 3 || !IsWord(text.substr(at - 3, 3), "url")) return false;
  while (++at < text.size() && IsHtmlSpace(text[at])) continue;
  return at < text.size() && text[at] != '"' && text[at] != '\'';
}

}  // namespace

std::string_view TakeCss(std::string_view* rest, const CssStops& stops) {
  const std::string_view text = *rest;
  std::string closers;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    const auto* const mark =
        std::find_if(text.begin() + at, text.end(),
                     [&](char c) { return stops[c] != CssStops::kNone; });
    at = static_cast<size_t>(mark - text.begin());
    if (mark == text.end()) break;
    const char c = *mark;
    if (stops[c] == CssStops::kStop && closers.empty()) break;
    if (c == '\\') {
      ++at;
    } else if (c == '"' || c == '\'') {
      at = QuotedEnd(text, at, c);
    } else if (c == '/' && text.substr(at).starts_with("/*")) {
      at = CommentEnd(text, at);
    } else if (c == '(' && OpensBareUrl(text, at)) {
      at = QuotedEnd(text, at, ')');
    } else if (c == '(') {
      closers += ')';
    } else if (c == '[' || c == '{') {
      closers += c == '[' ? ']' : '}';
    } else if (closers.ends_with(c)) {
      closers.pop_back();
    }
  }
  rest->remove_prefix(std::min(at, text.size()));
  return text.substr(0, at);
}

std::string_view TakeCssItem(std::string_view* rest, const CssStops& stops) {
  const std::string_view item = TakeCss(rest, stops);
  if (!rest->empty()) rest->remove_prefix(1);
  return item;
}

std::string_view PlainCss(std::string_view text, std::string* buffer) {
  if (IsPlainCss(text)) return Trim(text);
  buffer->clear();
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("/*")) {
      at = CommentEnd(text, at);
      *buffer += ' ';
    } else if (text[at] != '\\') {
      *buffer += text[at];
    } else {
      const std::string_view digits = text.substr(at + 1, 6);
      uint32_t code = 0;
      const char* end =
          std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
      at += static_cast<size_t>(end - digits.begin());
      if (end == digits.begin() && !digits.empty()) {
        code = static_cast<uint8_t>(text[++at]);
      } else if (at + 1 < text.size() && IsHtmlSpace(text[at + 1])) {
        ++at;
      }
      // An escape is always part of a name, and only letters make a known one.
      const bool letter = code < 0x80 && absl::ascii_isalpha(code);
      *buffer += letter || code == '-' ? static_cast<char>(code) : '\\';
    }
  }
  return Trim(*buffer);
}

std::optional<Dimension> ParseDimension(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  float number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  // from_chars() also takes "1." and "inf".
  if (error != std::errc() || !absl::ascii_isdigit(*(end - 1))) {
    return std::nullopt;
  }
  return Dimension{number, {end, text.end()}};
}

std::optional<std::string_view> Arguments(std::string_view text,
                                          std::string_view function) {
  if (!IsWord(text.substr(0, function.size()), function)) return std::nullopt;
  text.remove_prefix(function.size());
  if (!text.starts_with('(') || text.find(')') != text.size() - 1) {
    return std::nullopt;
  }
  return Trim(text.substr(1, text.size() - 2));
}

}  // namespace tamis
