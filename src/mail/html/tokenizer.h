// The tokenizer of the HTML Standard (section 13.2.5). It works in place, in
// one pass, and keeps nothing but its position.

#ifndef TAMIS_MAIL_HTML_TOKENIZER_H_
#define TAMIS_MAIL_HTML_TOKENIZER_H_

#include <optional>
#include <string_view>

namespace tamis {

constexpr bool IsHtmlSpace(char c) {
  return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f';
}

// Names keep their case, and texts and values their character references.
struct HtmlToken {
  enum class Type { kText, kCdata, kStartTag, kEndTag, kDoctype };

  Type type = Type::kText;
  std::string_view name;
  std::string_view text;  // Of a tag: its attributes, for TakeAttribute().
  bool self_closing = false;
};

struct HtmlAttribute {
  std::string_view name, value;
};

// Takes the next attribute from the inside of a tag. At the end, `*rest` is
// empty or starts with '>'.
std::optional<HtmlAttribute> TakeAttribute(std::string_view* rest);

// The value of the first attribute with this lower-case name.
std::optional<std::string_view> FindAttribute(std::string_view attributes,
                                              std::string_view name);

class HtmlTokenizer {
 public:
  explicit HtmlTokenizer(std::string_view html) : rest_(html) {}

  // Comments are skipped. CDATA sections exist only in `foreign` content, which
  // is SVG and MathML.
  std::optional<HtmlToken> Next(bool foreign);

  // Takes the content of an element that holds no tags, such as <style>. Call
  // it after the start tag with that `name`.
  std::string_view TakeRawText(std::string_view name);

 private:
  std::optional<HtmlToken> TakeTag(HtmlToken::Type type);
  void SkipComment();

  std::string_view rest_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_TOKENIZER_H_
