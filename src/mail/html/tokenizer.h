// The tokenizer of the HTML Standard (section 13.2.5). It works in place, in
// one pass, and allocates nothing.

#ifndef TAMIS_MAIL_HTML_TOKENIZER_H_
#define TAMIS_MAIL_HTML_TOKENIZER_H_

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tamis {

constexpr bool IsHtmlSpace(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r' && c != '\v');
}

// Names keep their case, and texts and values their character references.
struct HtmlToken {
  enum class Type {
    kSpace,
    kText,
    kCdata,
    kStartTag,
    kEndTag,
    kDoctype,
    kComment
  };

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

// The attributes that bear on how an element looks.
class LookAttributes {
 public:
  enum Name : uint8_t {
    kBackground,
    kBgcolor,
    kClass,
    kColor,
    kDir,
    kHidden,
    kHref,
    kId,
    kSize,
    kStyle,
    kText,
  };

  // Takes all attributes from the inside of a tag, as TakeAttribute() does, and
  // returns where the last one ends. Of those with one name, the first holds.
  const char* Take(std::string_view* rest);

  void Clear() { given_ = 0; }
  int size() const { return std::popcount(given_); }
  bool Has(Name name) const { return (given_ >> name & 1) != 0; }
  std::string_view operator[](Name name) const {
    return Has(name) ? values_[name] : std::string_view();
  }

 private:
  uint32_t given_ = 0;
  std::array<std::string_view, kText + 1> values_;
};

class HtmlTokenizer {
 public:
  explicit HtmlTokenizer(std::string_view html) : rest_(html) {}

  // CDATA sections exist only in `foreign` content, which is SVG and MathML.
  std::optional<HtmlToken> Next(bool foreign);

  // Takes the content of an element that holds no tags, such as <style>. Call
  // it after the start tag with that `name`.
  std::string_view TakeRawText(std::string_view name);

  // Those of the last tag.
  const LookAttributes& attributes() const { return attributes_; }

  // The text up to the next tag.
  std::string_view PeekText() const { return rest_.substr(0, rest_.find('<')); }

 private:
  std::optional<HtmlToken> TakeTag(HtmlToken::Type type);
  std::string_view TakeComment();

  std::string_view rest_;
  LookAttributes attributes_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_TOKENIZER_H_
