#include "mail/html/stylist.h"

#include <algorithm>
#include <limits>

#include "mail/html/entities.h"
#include "mail/html/keywords.h"
#include "mail/html/tokenizer.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxRememberedStyles = 1000;
constexpr Value kUnknown = {Value::kUnknown};

bool IsGiven(std::string_view attribute) { return attribute.data() != nullptr; }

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

void Stylist::AddSheet(const Element& style, std::string_view css) {
  const std::string_view type =
      FindAttribute(style.attributes, "type").value_or("");
  if (frozen_ || (!type.empty() && !IsWord(type, "text/css"))) return;
  sheet_.Add(css, FindAttribute(style.attributes, "media").value_or(""),
             quirks_);
  changed_ |= started_;
}

void Stylist::AddRootAttributes(const Element& element) {
  if (frozen_) return;
  Attributes& attributes = element.tag->kind == Tag::kHtml ? html_ : body_;
  const auto given = std::ranges::count_if(attributes, IsGiven);
  ReadAttributes(element.attributes, &attributes);
  changed_ |= started_ && std::ranges::count_if(attributes, IsGiven) > given;
}

void Stylist::Distrust(const Element& element) {
  if (frozen_) return;
  distrusted_.insert(element.id());
  changed_ |= !element.attributes.empty() || !sheet_.empty();
}

Look Stylist::BodyLook() {
  started_ = true;
  int64_t budget = std::numeric_limits<int64_t>::max();
  Look root = LookOf({&FindTag("html"), "html"}, html_, Look(), &budget);
  root.MakeRoot();
  return body_look_ = LookOf({&FindTag("body"), "body"}, body_, root, &budget);
}

Look Stylist::LookOf(const Element& element, const Look& parent,
                     int64_t* budget) {
  Attributes attributes{};
  ReadAttributes(element.attributes, &attributes);
  const bool resets = quirks_ && element.tag->kind == Tag::kTable;
  return LookOf(element, attributes,
                resets ? parent.WithoutFont(body_look_) : parent, budget);
}

Look Stylist::LookOf(const Element& element, const Attributes& attributes,
                     const Look& parent, int64_t* budget) {
  Style style;
  AddHints(*element.tag, attributes, &style);
  if (!sheet_.empty()) {
    *budget -= static_cast<int64_t>(sheet_.Apply(
        element.name, AttributeText(attributes[kClass], &buffer_),
        AttributeText(attributes[kId], &second_buffer_),
        static_cast<size_t>(std::max<int64_t>(*budget, 0)), &style));
  }
  if (!attributes[kStyle].empty()) AddInlineStyle(attributes[kStyle], &style);
  if (frozen_ && !style.empty() && distrusted_.contains(element.id())) {
    style.Add(Property::kAnything, kUnknown);
  }
  return parent.Child(*element.tag, style);
}

void Stylist::ReadAttributes(std::string_view text, Attributes* attributes) {
  static constexpr Keywords kNames(std::to_array<Keyword<Attribute>>({
      {"background", kBackground},
      {"bgcolor", kBgcolor},
      {"class", kClass},
      {"color", kColor},
      {"hidden", kHidden},
      {"href", kHref},
      {"id", kId},
      {"size", kSize},
      {"style", kStyle},
      {"text", kText},
  }));
  while (const auto attribute = TakeAttribute(&text)) {
    const Attribute* known = kNames.Find(attribute->name);
    if (known == nullptr || IsGiven((*attributes)[*known])) continue;
    (*attributes)[*known] = attribute->value.empty() ? "" : attribute->value;
  }
}

// What attributes from before CSS say. Any rule outranks them.
void Stylist::AddHints(const Tag& tag, const Attributes& attributes,
                       Style* style) {
  const auto add_color = [&](Attribute attribute, Property property) {
    if (attributes[attribute].empty()) return;
    const std::string_view text =
        AttributeText(attributes[attribute], &buffer_);
    if (const std::optional<Color> color = ParseLegacyColor(text)) {
      style->Add(property, IsAscii(text)
                               ? Value{.type = Value::kColor, .color = *color}
                               : kUnknown);
    }
  };
  if (IsGiven(attributes[kHidden]))
    style->Add(Property::kDisplay, {Value::kNone});
  if (tag.kind == Tag::kAnchor && IsGiven(attributes[kHref])) {
    style->Add(Property::kColor, kUnknown);  // The client's own, for links.
  }
  if (tag.kind == Tag::kFont) {
    add_color(kColor, Property::kColor);
    // All seven sizes are legible.
    if (!attributes[kSize].empty()) style->Add(Property::kFontSize, kUnknown);
  }
  if (tag.kind == Tag::kBody) add_color(kText, Property::kColor);
  if (tag.kind == Tag::kBody || tag.kind == Tag::kTable ||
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
  const auto [entry, fresh] = inline_styles_.try_emplace(text);
  auto& [start, count] = entry->second;
  if (fresh) {
    start = parsed_.size();
    ParseDeclarations(AttributeText(text, &buffer_), quirks_, &parsed_);
    count = parsed_.size() - start;
  }
  style->Add(std::span(parsed_).subspan(start, count), StyleSheet::kInlineRank);
}

}  // namespace tamis
