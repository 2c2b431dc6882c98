#include "mail/html.h"

#include <libxml/HTMLparser.h>
#include <libxml/parserInternals.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "mail/html5.h"
#include "mail/links.h"
#include "util/hash.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxMarkupBytes = 400;
constexpr size_t kMaxAttributeBytes = 80;
constexpr int kMaxLinks = 40;
// Newsletters hide a line of preview text; padding is longer.
constexpr size_t kLongHiddenBytes = 300;

std::string_view View(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// Whether the element leaves the word that it interrupts in one piece, as
// unknown elements do.
bool IsInline(std::string_view name) {
  static const auto* const kBreaking =
      new absl::flat_hash_set<std::string_view>{
          "address", "article", "aside",   "blockquote", "body", "br",
          "button",  "caption", "center",  "dd",         "div",  "dl",
          "dt",      "footer",  "form",    "h1",         "h2",   "h3",
          "h4",      "h5",      "h6",      "header",     "hr",   "img",
          "input",   "li",      "main",    "nav",        "ol",   "option",
          "p",       "pre",     "section", "table",      "td",   "th",
          "title",   "tr",      "ul"};
  return !kBreaking->contains(name);
}

constexpr uint64_t kBlack = 0;
constexpr uint64_t kWhite = 1;

// How an element's text shows. Children inherit it.
struct Look {
  bool code = false;     // A script, a style sheet or a template.
  bool removed = false;  // Hidden in a way that children cannot undo.
  bool tiny = false;
  uint64_t color = kBlack;
  uint64_t background = kWhite;

  bool hidden() const { return removed || tiny || color == background; }
};

// Equal for equal colours, as far as is cheap to tell.
uint64_t CanonicalColor(std::string_view color) {
  if (color.starts_with('#')) color.remove_prefix(1);
  if (color == "white" || color == "fff" || color == "rgb(255,255,255)" ||
      color == "ffffff") {
    return kWhite;
  }
  if (color == "black" || color == "000" || color == "rgb(0,0,0)" ||
      color == "000000") {
    return kBlack;
  }
  return Hash(color);
}

void ApplyStyle(std::string_view attribute, Look* look) {
  static const RE2 kNothing(R"(0*\.?0+[a-z%]*)");
  static const RE2 kTiny(R"(0*\.?0+[a-z%]*|[01](\.\d+)?p[xt])");
  std::string style = Lower(attribute);
  std::erase_if(style, absl::ascii_isspace);
  for (std::string_view rest = style; !rest.empty();) {
    std::string_view value = TakeUntil(&rest, ';');
    const std::string_view property = TakeUntil(&value, ':');
    value = value.substr(0, value.find('!'));
    if (property == "display") {
      look->removed |= value == "none";
    } else if (property == "visibility") {
      look->removed |= value == "hidden";
    } else if (property == "opacity" || property == "max-height") {
      look->removed |= RE2::FullMatch(value, kNothing);
    } else if (property == "font-size") {
      look->tiny = RE2::FullMatch(value, kTiny);
    } else if (property == "color") {
      look->color =
          value == "transparent" ? look->background : CanonicalColor(value);
    } else if (property == "background" || property == "background-color" ||
               property == "background-image") {
      look->background = CanonicalColor(value);
    }
  }
}

// Receives libxml2's events for one document.
class HtmlReader {
 public:
  HtmlReader(std::string_view html, Fields* fields)
      : unread_(html), fields_(fields), looks_(1) {}

  absl::Status Read() {
    htmlSAXHandler handler{};
    handler.startElement = [](void* self, const xmlChar* name,
                              const xmlChar** attributes) {
      static_cast<HtmlReader*>(self)->Open(View(name), attributes);
    };
    handler.endElement = [](void* self, const xmlChar* name) {
      static_cast<HtmlReader*>(self)->Close(View(name));
    };
    handler.characters = [](void* self, const xmlChar* text, int size) {
      static_cast<HtmlReader*>(self)->Text(
          {reinterpret_cast<const char*>(text), static_cast<size_t>(size)});
    };
    handler.ignorableWhitespace = handler.characters;
    const auto feed = [](void* self, char* buffer, int size) {
      return static_cast<HtmlReader*>(self)->Feed(buffer, size);
    };

    const std::unique_ptr<htmlParserCtxt, decltype(&htmlFreeParserCtxt)> parser(
        htmlNewParserCtxt(), htmlFreeParserCtxt);
    parser_ = parser.get();
    *parser->sax = handler;
    parser->userData = this;
    htmlCtxtReadIO(parser_, feed, nullptr, this, nullptr, "UTF-8",
                   HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR |
                       HTML_PARSE_NOWARNING | HTML_PARSE_IGNORE_ENC);

    fields_->body += '\n';
    fields_->Add({Fields::Type::kWords, kBody, "html", markup_});
    if (hidden_bytes_ > 0) {
      fields_->AddTag("hidden-text",
                      hidden_bytes_ < kLongHiddenBytes ? "short" : "long");
    }
    return status_;
  }

 private:
  // Ending the input is how a limit stops the parser, whose time is quadratic
  // in both the depth and an element's attributes.
  int Feed(char* buffer, int size) {
    if (parser_->maxatts > 4 * kMaxHtmlAttributes) {  // Two slots each.
      status_ = OverLimit("an HTML element has more than {} attributes",
                          kMaxHtmlAttributes);
    }
    if (!status_.ok()) return 0;
    const size_t count = unread_.copy(buffer, static_cast<size_t>(size));
    std::transform(buffer, buffer + count, buffer,
                   [](char c) { return c == '\0' ? ' ' : c; });
    unread_.remove_prefix(count);
    return static_cast<int>(count);
  }

  void Open(std::string_view name, const xmlChar** attributes) {
    if (looks_.size() == kMaxHtmlDepth + 1) {
      status_ = OverLimit("HTML is nested more than {} deep", kMaxHtmlDepth);
    }
    Look& look = looks_.emplace_back(Look(looks_.back()));
    look.code |= name == "script" || name == "style" || name == "template";
    AddMarkup(name);
    for (; attributes != nullptr && *attributes != nullptr; attributes += 2) {
      const std::string_view key = View(attributes[0]);
      const std::string_view value = View(attributes[1]);
      AddMarkup(key);
      AddMarkup(value);
      if (key == "style") {
        ApplyStyle(value, &look);
      } else if (key == "hidden") {
        look.removed = true;
      } else if (key == "color" || key == "text") {
        look.color = CanonicalColor(Lower(value));
      } else if (key == "bgcolor" || key == "background" || key == "class") {
        // A class may set any background, so light text in it counts as seen.
        look.background = CanonicalColor(Lower(value));
      } else if ((key == "href" || key == "src") && links_ < kMaxLinks) {
        ++links_;
        const std::string host = UrlHost(value);
        AddLink(host, fields_);
        if (name == "a") {
          link_host_ = host;
          link_start_ = fields_->body.size();
        }
      }
    }
    Break(name);
  }

  void Close(std::string_view name) {
    if (name == "a" && !link_host_.empty()) {
      const std::string_view body = fields_->body;
      const std::string shown = UrlHost(body.substr(link_start_));
      if (!shown.empty() && Domain(shown) != Domain(link_host_)) {
        fields_->AddTag("link-text", "other-host");
      }
      link_host_.clear();
    }
    Break(name);
    if (looks_.size() > 1) looks_.pop_back();
  }

  void Break(std::string_view name) {
    if (!looks_.back().removed && !IsInline(name)) fields_->body += '\n';
  }

  void Text(std::string_view text) {
    const Look& look = looks_.back();
    if (look.code) return;
    if (!look.hidden()) {
      fields_->body += text;
    } else if (!Trim(text).empty()) {
      hidden_bytes_ += text.size();
    } else if (!look.removed) {
      fields_->body += ' ';  // A space shows in any colour.
    }
  }

  void AddMarkup(std::string_view text) {
    if (markup_.size() >= kMaxMarkupBytes) return;
    markup_.append(Utf8Prefix(text, kMaxAttributeBytes)).append(" ");
  }

  std::string_view unread_;
  Fields* const fields_;
  htmlParserCtxt* parser_ = nullptr;
  absl::Status status_;
  std::vector<Look> looks_;  // Of the open elements.
  std::string markup_;
  size_t hidden_bytes_ = 0;
  int links_ = 0;
  std::string link_host_;  // Of the open <a>, whose text is at link_start_.
  size_t link_start_ = 0;
};

}  // namespace

absl::Status ReadHtml(std::string_view html, Fields* fields) {
  [[maybe_unused]] static const bool kReady = (xmlInitParser(), true);
  std::string respelled;
  return HtmlReader(AsHtml4(html, &respelled), fields).Read();
}

}  // namespace tamis
