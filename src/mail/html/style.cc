#include "mail/html/style.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <string>

#include "mail/html/css_syntax.h"
#include "mail/html/keywords.h"
#include "util/strings.h"

namespace tamis {
namespace {

using enum Property;

constexpr Value kUnknown = {Value::kUnknown};
constexpr Value kUnset = {Value::kUnset};
constexpr Value kNone = {Value::kNone};

// How a value is written.
enum class Syntax : uint8_t {
  kDisplay,
  kVisibility,
  kPosition,
  kOverflow,
  kOpacity,
  kFontSize,
  kColor,
  kSize,
  kOffset,
  kClip,
  kClipPath,
  kTransform,
  kFloat,
  kImage,
  kEffect,  // Declared only if it does anything.
  // Those that declare several properties, or another than their own.
  kBothOverflows,
  kPaddings,
  kMargins,
  kInsets,
  kFont,
  kBackground,
  kFilter,
};

struct Meaning {
  Syntax syntax;
  Property property;
};

constexpr Keywords kMeanings(std::to_array<Keyword<Meaning>>({
    {"-webkit-animation", {Syntax::kEffect, kAnything}},
    {"-webkit-background-clip", {Syntax::kEffect, kPaint}},
    {"-webkit-text-fill-color", {Syntax::kEffect, kPaint}},
    {"-webkit-text-stroke", {Syntax::kEffect, kPaint}},
    {"-webkit-text-stroke-width", {Syntax::kEffect, kPaint}},
    {"-webkit-transform", {Syntax::kTransform, kTransform}},
    {"all", {Syntax::kEffect, kAnything}},
    {"animation", {Syntax::kEffect, kAnything}},
    {"animation-name", {Syntax::kEffect, kAnything}},
    {"backdrop-filter", {Syntax::kEffect, kPaint}},
    {"background", {Syntax::kBackground}},
    {"background-clip", {Syntax::kEffect, kPaint}},
    {"background-color", {Syntax::kColor, kBackgroundColor}},
    {"background-image", {Syntax::kImage, kBackgroundImage}},
    {"block-size", {Syntax::kEffect, kZoom}},
    {"bottom", {Syntax::kOffset, kBottom}},
    {"box-shadow", {Syntax::kEffect, kBackgroundImage}},
    {"clip", {Syntax::kClip, kClip}},
    {"clip-path", {Syntax::kClipPath, kClipPath}},
    {"color", {Syntax::kColor, kColor}},
    {"display", {Syntax::kDisplay, kDisplay}},
    {"filter", {Syntax::kFilter}},
    {"float", {Syntax::kFloat, kFloat}},
    {"font", {Syntax::kFont}},
    {"font-size", {Syntax::kFontSize, kFontSize}},
    {"font-size-adjust", {Syntax::kEffect, kZoom}},
    {"height", {Syntax::kSize, kHeight}},
    {"inline-size", {Syntax::kEffect, kZoom}},
    {"inset", {Syntax::kInsets}},
    {"inset-block", {Syntax::kEffect, kZoom}},
    {"inset-block-start", {Syntax::kEffect, kZoom}},
    {"inset-inline", {Syntax::kEffect, kZoom}},
    {"inset-inline-start", {Syntax::kEffect, kZoom}},
    {"left", {Syntax::kOffset, kLeft}},
    {"margin", {Syntax::kMargins}},
    {"margin-inline", {Syntax::kEffect, kZoom}},
    {"margin-inline-start", {Syntax::kEffect, kZoom}},
    {"margin-left", {Syntax::kOffset, kMarginLeft}},
    {"margin-top", {Syntax::kOffset, kMarginTop}},
    {"max-block-size", {Syntax::kEffect, kZoom}},
    {"max-height", {Syntax::kSize, kMaxHeight}},
    {"max-inline-size", {Syntax::kEffect, kZoom}},
    {"max-width", {Syntax::kSize, kMaxWidth}},
    {"min-block-size", {Syntax::kEffect, kZoom}},
    {"min-height", {Syntax::kSize, kMinHeight}},
    {"min-inline-size", {Syntax::kEffect, kZoom}},
    {"min-width", {Syntax::kSize, kMinWidth}},
    {"mix-blend-mode", {Syntax::kEffect, kPaint}},
    {"opacity", {Syntax::kOpacity, kOpacity}},
    {"overflow", {Syntax::kBothOverflows}},
    {"overflow-clip-margin", {Syntax::kEffect, kZoom}},
    {"overflow-x", {Syntax::kOverflow, kOverflowX}},
    {"overflow-y", {Syntax::kOverflow, kOverflowY}},
    {"padding", {Syntax::kPaddings}},
    {"padding-block", {Syntax::kEffect, kZoom}},
    {"padding-block-end", {Syntax::kEffect, kZoom}},
    {"padding-block-start", {Syntax::kEffect, kZoom}},
    {"padding-bottom", {Syntax::kSize, kPaddingBottom}},
    {"padding-inline", {Syntax::kEffect, kZoom}},
    {"padding-inline-end", {Syntax::kEffect, kZoom}},
    {"padding-inline-start", {Syntax::kEffect, kZoom}},
    {"padding-left", {Syntax::kSize, kPaddingLeft}},
    {"padding-right", {Syntax::kSize, kPaddingRight}},
    {"padding-top", {Syntax::kSize, kPaddingTop}},
    {"position", {Syntax::kPosition, kPosition}},
    {"right", {Syntax::kOffset, kRight}},
    {"scale", {Syntax::kEffect, kZoom}},
    {"text-indent", {Syntax::kOffset, kTextIndent}},
    {"text-shadow", {Syntax::kEffect, kPaint}},
    {"top", {Syntax::kOffset, kTop}},
    {"transform", {Syntax::kTransform, kTransform}},
    {"translate", {Syntax::kEffect, kZoom}},
    {"visibility", {Syntax::kVisibility, kVisibility}},
    {"width", {Syntax::kSize, kWidth}},
    {"zoom", {Syntax::kEffect, kZoom}},
}));

constexpr Keywords kDisplays(std::to_array<Keyword<Value::Type>>({
    {"none", Value::kNone},
    {"inline", Value::kInline},
    {"inline-block", Value::kInlineBlock},
    {"inline-flex", Value::kInlineBlock},
    {"block", Value::kBlock},
    {"flex", Value::kBlock},
    {"flow-root", Value::kBlock},
    {"grid", Value::kBlock},
    {"list-item", Value::kBlock},
    {"table", Value::kTablePart},
    {"table-cell", Value::kTablePart},
    {"table-row", Value::kTablePart},
}));

// The window is taken to be 1,000 pixels each way.
constexpr Keywords kUnits(std::to_array<Keyword<Value>>({
    {"px", {Value::kNumber, 1}},
    {"pt", {Value::kNumber, 96.F / 72}},
    {"pc", {Value::kNumber, 16}},
    {"in", {Value::kNumber, 96}},
    {"cm", {Value::kNumber, 96 / 2.54F}},
    {"mm", {Value::kNumber, 96 / 25.4F}},
    {"vw", {Value::kNumber, 10}},
    {"vh", {Value::kNumber, 10}},
    {"%", {Value::kNumber, 10}},
    {"em", {Value::kEm, 1}},
    {"ex", {Value::kEm, 0.5F}},
    {"ch", {Value::kEm, 0.5F}},
    {"rem", {Value::kRem, 1}},
}));

template <typename... Words>
bool IsAny(std::string_view text, Words... words) {
  return (IsWord(text, words) || ...);
}

// The next word or function call of a value.
std::string_view TakeWord(std::string_view* rest,
                          const CssStops& stops = kCssSpace) {
  const std::string_view word = TakeCssItem(rest, stops);
  *rest = Trim(*rest);
  return word;
}

Value Length(std::string_view text, bool quirks) {
  const std::optional<Dimension> length = ParseDimension(text);
  if (!length) return IsAny(text, "auto", "none") ? kUnset : kUnknown;
  if (length->unit.empty() && (quirks || length->number == 0)) {
    return {Value::kNumber, length->number};
  }
  const Value* unit = kUnits.Find(length->unit);
  return unit == nullptr ? kUnknown
                         : Value{unit->type, unit->number * length->number};
}

Value Size(std::string_view text, bool quirks) {
  // A share of a height that is not fixed means nothing, even if it is 0%.
  return text.starts_with('-') || text.ends_with('%') ? kUnknown
                                                      : Length(text, quirks);
}

Value FontSize(std::string_view text, bool quirks) {
  if (IsWord(text, "inherit")) return kUnset;
  if (IsWord(text, "smaller")) return {Value::kEm, 1 / 1.2F};
  const std::optional<Dimension> size = ParseDimension(text);
  if (!size || size->number < 0) return kUnknown;
  return size->unit == "%" ? Value{Value::kEm, size->number / 100}
                           : Length(text, quirks);
}

// The size in "italic bold 12px/1.5 Arial".
Value SizeInFont(std::string_view text) {
  std::string_view word = TakeWord(&text);
  if (IsAny(word, "italic", "oblique", "normal")) word = TakeWord(&text);
  if (IsAny(word, "bold", "normal", "400", "700")) word = TakeWord(&text);
  // Without a family's name, the declaration is void.
  const bool named = !text.empty() && (absl::ascii_isalpha(text[0]) ||
                                       text[0] == '"' || text[0] == '\'');
  return named ? FontSize(TakeUntil(&word, '/'), /*quirks=*/false) : kUnknown;
}

Value Opacity(std::string_view text) {
  const std::optional<Dimension> share = ParseDimension(text);
  if (!share || (!share->unit.empty() && share->unit != "%")) return kUnknown;
  const float whole = share->unit.empty() ? 1 : 100;
  return {Value::kNumber, std::clamp(share->number / whole, 0.F, 1.F)};
}

Value ColorValue(std::string_view text, bool quirks) {
  std::optional<Color> color = ParseCssColor(text);
  if (!color && quirks && (text.size() == 3 || text.size() == 6)) {
    color = ParseCssColor("#" + std::string(text));
  }
  if (color) return {.type = Value::kColor, .color = *color};
  if (IsWord(text, "currentcolor")) return {Value::kCurrentColor};
  return IsWord(text, "inherit") ? kUnset : kUnknown;
}

// rect(top, right, bottom, left) leaves nothing if it is a pixel high or wide.
Value Clip(std::string_view text, bool quirks) {
  std::string_view rest = Arguments(text, "rect").value_or("");
  const CssStops& stop =
      rest.find(',') == std::string_view::npos ? kCssSpace : kCssComma;
  std::array<float, 4> sides{};
  for (float& side : sides) {
    const Value length = Size(Trim(TakeWord(&rest, stop)), quirks);
    if (length.type != Value::kNumber) return kUnknown;
    side = length.number;
  }
  const bool empty = sides[2] - sides[0] <= 1 || sides[1] - sides[3] <= 1;
  return empty && rest.empty() ? kNone : kUnknown;
}

Value ClipPath(std::string_view text) {
  const auto inset = ParseDimension(Arguments(text, "inset").value_or(""));
  const Value radius = Length(Arguments(text, "circle").value_or(""), false);
  const bool empty = (inset && inset->unit == "%" && inset->number >= 50) ||
                     (radius.type == Value::kNumber && radius.number == 0);
  return empty ? kNone : kUnknown;
}

// kNone for a scale of nothing, or a move to the side as a length.
Value Transform(std::string_view text) {
  if (IsWord(text, "none")) return kUnset;
  for (const std::string_view function : {"scale", "scalex", "scaley"}) {
    const Value scale = Opacity(Arguments(text, function).value_or(""));
    if (scale.type == Value::kNumber && scale.number < 0.05F &&
        text.find('-') == std::string_view::npos) {
      return kNone;
    }
  }
  for (const std::string_view function : {"translate", "translatex"}) {
    const auto move = Arguments(text, function);
    if (move && !move->ends_with('%')) return Length(*move, /*quirks=*/false);
  }
  return kUnknown;
}

Value ParseValue(Syntax syntax, std::string_view text, bool quirks) {
  switch (syntax) {
    case Syntax::kDisplay: {
      const Value::Type* type = kDisplays.Find(text);
      return type == nullptr ? kUnknown : Value{*type};
    }
    case Syntax::kVisibility:
      if (IsWord(text, "inherit")) return kUnset;
      return IsAny(text, "hidden", "collapse") ? kNone : kUnknown;
    case Syntax::kPosition:
      if (IsAny(text, "absolute", "fixed")) return {Value::kAbsolute};
      if (IsWord(text, "relative")) return {Value::kRelative};
      return IsWord(text, "static") ? kUnset : kUnknown;
    case Syntax::kOverflow:
      return IsAny(text, "hidden", "clip", "auto", "scroll") ? kNone : kUnknown;
    case Syntax::kFloat:
      return IsAny(text, "left", "right") ? Value{Value::kBlock} : kUnset;
    case Syntax::kOpacity:
      return Opacity(text);
    case Syntax::kFontSize:
      return FontSize(text, quirks);
    case Syntax::kColor:
      return ColorValue(text, quirks);
    case Syntax::kSize:
      return Size(text, quirks);
    case Syntax::kOffset:
      return Length(text, quirks);
    case Syntax::kClip:
      return Clip(text, quirks);
    case Syntax::kClipPath:
      return ClipPath(text);
    case Syntax::kTransform:
      return Transform(text);
    default:
      return IsAny(text, "none", "normal", "1") ? kUnset : kUnknown;
  }
}

// Top, right, bottom and left, from one to four values.
std::array<Value, 4> Sides(Syntax syntax, std::string_view text, bool quirks) {
  std::array<Value, 4> sides{};
  bool sound = true;
  for (size_t i = 0; i < sides.size(); ++i) {
    sides[i] = i > 0 && text.empty()
                   ? sides[i == 3 ? 1 : 0]
                   : ParseValue(syntax, TakeWord(&text), quirks);
    sound &= sides[i].type != Value::kUnknown;
  }
  if (!sound || !text.empty()) sides.fill(kUnknown);
  return sides;
}

void Declare(Meaning meaning, std::string_view text, bool quirks, uint64_t rank,
             Style* style) {
  const auto add = [&](Property property, Value value) {
    style->Add(property, value, rank);
  };
  const auto add_sides = [&](Syntax syntax, Property top) {
    auto next = static_cast<uint8_t>(top);
    for (const Value& side : Sides(syntax, text, quirks)) {
      add(static_cast<Property>(next++), side);
    }
  };
  switch (meaning.syntax) {
    case Syntax::kBothOverflows:
      add(kOverflowX, ParseValue(Syntax::kOverflow, text, quirks));
      return add(kOverflowY, ParseValue(Syntax::kOverflow, text, quirks));
    case Syntax::kPaddings:
      return add_sides(Syntax::kSize, kPaddingTop);
    case Syntax::kInsets:
      return add_sides(Syntax::kOffset, kTop);
    case Syntax::kMargins: {
      const std::array<Value, 4> sides = Sides(Syntax::kOffset, text, quirks);
      add(kMarginTop, sides[0]);
      return add(kMarginLeft, sides[3]);
    }
    case Syntax::kFont:
      return add(kFontSize, SizeInFont(text));
    case Syntax::kBackground: {
      // Anything but a lone colour may have a picture in it.
      const Value color =
          IsWord(text, "none") ? kUnset : ColorValue(text, /*quirks=*/false);
      add(kBackgroundColor, color);
      return add(kBackgroundImage,
                 color.type == Value::kUnknown ? kUnknown : kUnset);
    }
    case Syntax::kFilter:
      if (Arguments(text, "opacity") == "0") return add(kClipPath, kNone);
      add(kClipPath, kUnknown);
      return Declare({Syntax::kEffect, kPaint}, text, quirks, rank, style);
    default: {
      const Value value = ParseValue(meaning.syntax, text, quirks);
      if (meaning.syntax != Syntax::kEffect || value.type == Value::kUnknown) {
        add(meaning.property, value);
      }
    }
  }
}

}  // namespace

void ParseDeclarations(std::string_view text, bool quirks,
                       std::vector<Declaration>* out) {
  Style style;
  static constexpr CssStops kNameEnd(":;");
  static constexpr CssStops kValueEnd(";");
  std::string buffer;
  const bool is_plain = IsPlainCss(text);
  const auto plain = [&](std::string_view piece) {
    return is_plain ? Trim(piece) : PlainCss(piece, &buffer);
  };
  while (!text.empty()) {
    const std::string_view name = plain(TakeCss(&text, kNameEnd));
    const Meaning* meaning = kMeanings.Find(name);
    std::string_view value = TakeCssItem(&text, kValueEnd);
    if (meaning == nullptr || value.empty()) continue;
    value = plain(value.substr(1));
    const size_t mark = value.rfind('!');
    const bool important = mark != std::string_view::npos &&
                           IsWord(Trim(value.substr(mark + 1)), "important");
    if (important) value = Trim(value.substr(0, mark));
    Declare(*meaning, value, quirks, important ? kImportantRank : 0, &style);
  }
  style.AppendTo(out);
}

void Style::AppendTo(std::vector<Declaration>* out) const {
  for (uint64_t left = declared_; left != 0; left &= left - 1) {
    const auto i = static_cast<size_t>(std::countr_zero(left));
    out->push_back({static_cast<Property>(i), values_[i], ranks_[i]});
  }
}

}  // namespace tamis
