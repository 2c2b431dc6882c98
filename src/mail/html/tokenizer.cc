#include "mail/html/tokenizer.h"

#include <algorithm>

#include "mail/html/keywords.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool EndsName(char c) { return IsHtmlSpace(c) || c == '/' || c == '>'; }

// Takes the first `skip` characters, and those after them up to one that
// `ends`.
template <typename Ends>
std::string_view TakeRun(std::string_view* rest, size_t skip, Ends ends) {
  size_t size = skip;
  while (size < rest->size() && !ends((*rest)[size])) ++size;
  const std::string_view run(rest->data(), size);
  rest->remove_prefix(size);
  return run;
}

void SkipSpaces(std::string_view* rest) {
  TakeRun(rest, 0, [](char c) { return !IsHtmlSpace(c); });
}

// Whether `text` starts with a tag's whole name.
bool StartsWithName(std::string_view text, std::string_view name) {
  return text.size() > name.size() && EndsName(text[name.size()]) &&
         StartsWithIgnoreCase(text, name);
}

size_t FindEndTag(std::string_view text, std::string_view name) {
  size_t at = text.find("</");
  while (at != kNone && !StartsWithName(text.substr(at + 2), name)) {
    at = text.find("</", at + 2);
  }
  return at;
}

// Within a comment, a script may write a whole <script> element.
size_t FindScriptEnd(std::string_view text) {
  bool in_comment = false;
  bool in_inner_script = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("-->")) in_comment = in_inner_script = false;
    if (rest.front() != '<') continue;
    if (rest.starts_with("<!--")) in_comment = true;
    if (in_comment && StartsWithName(rest, "<script")) in_inner_script = true;
    if (!StartsWithName(rest, "</script")) continue;
    if (!in_inner_script) return at;
    in_inner_script = false;
  }
  return kNone;
}

}  // namespace

std::optional<HtmlAttribute> TakeAttribute(std::string_view* rest) {
  TakeRun(rest, 0, [](char c) { return !IsHtmlSpace(c) && c != '/'; });
  if (rest->empty() || rest->front() == '>') return std::nullopt;
  HtmlAttribute attribute;
  attribute.name =
      TakeRun(rest, 1, [](char c) { return c == '=' || EndsName(c); });
  SkipSpaces(rest);
  if (!rest->starts_with('=')) return attribute;
  rest->remove_prefix(1);
  SkipSpaces(rest);
  if (rest->starts_with('"') || rest->starts_with('\'')) {
    const char quote = rest->front();
    rest->remove_prefix(1);
    attribute.value = TakeUntil(rest, quote);
  } else {
    attribute.value =
        TakeRun(rest, 0, [](char c) { return IsHtmlSpace(c) || c == '>'; });
  }
  return attribute;
}

std::optional<std::string_view> FindAttribute(std::string_view attributes,
                                              std::string_view name) {
  while (const auto attribute = TakeAttribute(&attributes)) {
    if (IsWord(attribute->name, name)) return attribute->value;
  }
  return std::nullopt;
}

const char* LookAttributes::Take(std::string_view* rest) {
  static constexpr Keywords kNames(std::to_array<Keyword<Name>>({
      {"background", kBackground},
      {"bgcolor", kBgcolor},
      {"class", kClass},
      {"color", kColor},
      {"dir", kDir},
      {"hidden", kHidden},
      {"href", kHref},
      {"id", kId},
      {"size", kSize},
      {"style", kStyle},
      {"text", kText},
  }));
  const char* end = rest->data();
  while (const auto attribute = TakeAttribute(rest)) {
    end = rest->data();
    const Name* name = kNames.Find(attribute->name);
    if (name == nullptr || Has(*name)) continue;
    given_ |= 1U << *name;
    values_[*name] = attribute->value;
  }
  return end;
}

std::optional<HtmlToken> HtmlTokenizer::Next(bool foreign) {
  using enum HtmlToken::Type;
  while (!rest_.empty()) {
    if (IsHtmlSpace(rest_.front())) {
      // Indentation is much of a page.
      constexpr std::string_view kIndent = "        ";
      rest_.remove_prefix(1);
      while (rest_.starts_with(kIndent)) rest_.remove_prefix(kIndent.size());
      SkipSpaces(&rest_);
      return HtmlToken{.type = kSpace};
    }
    const char second =
        rest_.front() == '<' && rest_.size() > 1 ? rest_[1] : '\0';
    if (IsLetter(second)) {
      rest_.remove_prefix(1);
      return TakeTag(kStartTag);
    }
    if (second == '/' && rest_.size() > 2 && IsLetter(rest_[2])) {
      rest_.remove_prefix(2);
      return TakeTag(kEndTag);
    }
    if (second != '!' && second != '?' && second != '/') {
      const std::string_view text = rest_.substr(0, rest_.find('<', 1));
      rest_.remove_prefix(text.size());
      return HtmlToken{.type = kText, .text = text};
    }
    if (constexpr std::string_view kOpen = "<![CDATA[";
        foreign && rest_.starts_with(kOpen)) {
      rest_.remove_prefix(kOpen.size());
      const std::string_view text = rest_.substr(0, rest_.find("]]>"));
      rest_.remove_prefix(std::min(text.size() + 3, rest_.size()));
      return HtmlToken{.type = kCdata, .text = text};
    }
    if (rest_.starts_with("<!--")) {
      return HtmlToken{.type = kComment, .text = TakeComment()};
    }
    // The likes of <![endif]> and <?xml?> are comments up to the next '>'.
    const std::string_view text = TakeUntil(&rest_, '>');
    if (constexpr std::string_view kOpen = "<!doctype";
        StartsWithIgnoreCase(text, kOpen)) {
      return HtmlToken{.type = kDoctype, .text = text.substr(kOpen.size())};
    }
  }
  return std::nullopt;
}

std::string_view HtmlTokenizer::TakeRawText(std::string_view name) {
  size_t end = kNone;
  if (IsWord(name, "script")) {
    end = FindScriptEnd(rest_);
  } else if (!IsWord(name, "plaintext")) {
    end = FindEndTag(rest_, name);
  }
  const std::string_view text = rest_.substr(0, end);
  rest_.remove_prefix(text.size());
  return text;
}

std::optional<HtmlToken> HtmlTokenizer::TakeTag(HtmlToken::Type type) {
  HtmlToken tag{.type = type, .name = TakeRun(&rest_, 1, EndsName)};
  const char* const start = rest_.data();
  attributes_.Clear();
  const char* const end =
      rest_.starts_with('>') ? start : attributes_.Take(&rest_);
  if (rest_.empty()) return std::nullopt;  // An unfinished tag is dropped.
  tag.text = {start, end};
  tag.self_closing = rest_.data() > end && *(rest_.data() - 1) == '/';
  rest_.remove_prefix(1);
  return tag;
}

// An unfinished comment has no text.
std::string_view HtmlTokenizer::TakeComment() {
  // In "<!-->" the opening dashes also close the comment.
  for (size_t at = 2; (at = rest_.find("--", at)) != kNone; ++at) {
    const std::string_view after = rest_.substr(at + 2);
    if (after.starts_with('>') || (at >= 4 && after.starts_with("!>"))) {
      const std::string_view comment = rest_.substr(0, at);
      rest_ = after.substr(after.find('>') + 1);
      return comment.substr(std::min<size_t>(at, 4));
    }
  }
  return rest_ = {};
}

}  // namespace tamis
