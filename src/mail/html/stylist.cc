#include "mail/html/stylist.h"

#include <algorithm>
#include <limits>

#include "mail/html/entities.h"
#include "mail/html/keywords.h"
#include "util/strings.h"

namespace tamis {
namespace {

using enum LookAttributes::Name;

constexpr size_t kMaxRememberedStyles = 1000;
constexpr int64_t kStepsPerDeclaration = 3;
constexpr Value kUnknown = {Value::kUnknown};

}  // namespace

// The standard lists some sixty old doctypes. These tests cover those in use.
void Stylist::SetDoctype(std::string_view doctype) {
  if (frozen_) return;
  const std::string text = Lower(Trim(doctype));
  const auto has = [&](std::string_view part) {
    return text.find(part) != std::string::npos;
  };
  const bool old_4_01 = has("4.01 transitional") || has("4.01 frameset");
  const bool modern = has("//dtd xhtml") || has("//dtd html 4.0//") ||
                      (has("//dtd html 4.01") && (!old_4_01 || has("http")));
  quirks_ = text != "html" && !(text.starts_with("html") && modern);
}

void Stylist::AddSheet(const Element& style, std::string_view css,
                       bool in_body) {
  const std::string_view type =
      FindAttribute(style.attributes, "type").value_or("");
  if (frozen_ || (!type.empty() && !IsWord(type, "text/css"))) return;
  sheet_.Add(css, FindAttribute(style.attributes, "media").value_or(""),
             quirks_, in_body);
  changed_ |= started_;
}

void Stylist::AddMeta(const Element& meta) {
  const auto attribute = [&](std::string_view name) {
    return FindAttribute(meta.attributes, name).value_or("");
  };
  overlaps_ |= IsWord(attribute("name"), "color-scheme") &&
               Lower(attribute("content")).find("dark") != std::string::npos;
}

void Stylist::AddRootAttributes(const Element& element) {
  if (frozen_) return;
  LookAttributes& attributes = element.tag->kind == Tag::kHtml ? html_ : body_;
  const int given = attributes.size();
  std::string_view rest = element.attributes;
  attributes.Take(&rest);
  changed_ |= started_ && attributes.size() > given;
}

void Stylist::Distrust(const Element& element) {
  if (frozen_) return;
  distrusted_.insert(element.id());
  changed_ |= !element.attributes.empty() || !sheet_.empty();
}

Look Stylist::BodyLook() {
  started_ = true;
  int64_t budget = std::numeric_limits<int64_t>::max();
  const Look root = LookOf({&FindTag("html"), "html"}, html_,
                           Look(/*overlaps=*/frozen_ && overlaps_), &budget);
  return body_look_ = LookOf({&FindTag("body"), "body"}, body_, root, &budget);
}

Look Stylist::LookOf(const Element& element, const LookAttributes& attributes,
                     const Look& parent, int64_t* budget) {
  Style style;
  AddHints(*element.tag, attributes, &style);
  if (!sheet_.empty()) {
    *budget -= kStepsPerDeclaration *
               static_cast<int64_t>(sheet_.Apply(
                   element.name, AttributeText(attributes[kClass], &buffer_),
                   AttributeText(attributes[kId], &second_buffer_),
                   static_cast<size_t>(std::max<int64_t>(*budget, 0)), &style));
  }
  if (!attributes[kStyle].empty()) AddInlineStyle(attributes[kStyle], &style);
  if (frozen_ && !style.empty() && distrusted_.contains(element.id())) {
    style.Add(Property::kAnything);
  }
  overlaps_ |= style.Declares(Property::kOverlaps);
  if (quirks_ && element.tag->kind == Tag::kTable) {
    return parent.WithoutFont(body_look_).Child(*element.tag, style);
  }
  return parent.Child(*element.tag, style);
}

// What attributes from before CSS say. Any rule outranks them.
void Stylist::AddHints(const Tag& tag, const LookAttributes& attributes,
                       Style* style) {
  const auto add_color = [&](LookAttributes::Name attribute,
                             Property property) {
    if (attributes[attribute].empty()) return;
    const std::string_view text =
        AttributeText(attributes[attribute], &buffer_);
    if (const std::optional<Color> color = ParseLegacyColor(text)) {
      style->Add(property, IsAscii(text)
                               ? Value{.type = Value::kColor, .color = *color}
                               : kUnknown);
    }
  };
  if (attributes.Has(kHidden)) style->Add(Property::kHides);
  if (attributes.Has(kDir)) {
    const bool rtl = IsWord(AttributeText(attributes[kDir], &buffer_), "rtl");
    style->Add(Property::kDirection,
               rtl ? Value{Value::kRightToLeft} : kUnknown);
  }
  if (tag.kind == Tag::kAnchor && attributes.Has(kHref)) {
    style->Add(Property::kColor, kUnknown);  // The client's own, for links.
  }
  if (tag.kind == Tag::kFont) {
    add_color(kColor, Property::kColor);
    // All seven sizes are legible.
    if (!attributes[kSize].empty()) style->Add(Property::kFontSize, kUnknown);
  }
  if (tag.kind == Tag::kPageBody) add_color(kText, Property::kColor);
  if (tag.kind == Tag::kPageBody || tag.kind == Tag::kTable ||
      tag.kind == Tag::kMarquee ||
      (tag.Has(Tag::kTablePart) && tag.kind != Tag::kCaption)) {
    add_color(kBgcolor, Property::kBackgroundColor);
    if (!attributes[kBackground].empty()) {
      style->Add(Property::kBackgroundImage, kUnknown);
    }
  }
}

void Stylist::AddInlineStyle(std::string_view text, Style* style) {
  if (inline_styles_.size() == kMaxRememberedStyles) {
    inline_styles_.clear();
    parsed_.clear();
  }
  const auto [entry, fresh] = inline_styles_.try_emplace(ToAbsl(text));
  auto& [start, count] = entry->second;
  if (fresh) {
    start = parsed_.size();
    ParseDeclarations(AttributeText(text, &buffer_), quirks_, &parsed_);
    count = parsed_.size() - start;
  }
  style->Add(std::span(parsed_).subspan(start, count), StyleSheet::kInlineRank);
}

}  // namespace tamis
