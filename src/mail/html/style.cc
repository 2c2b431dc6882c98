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

// A box that is moved so many pixels may have left the window.
constexpr float kFarBack = -500;
constexpr float kFarOn = 5000;
constexpr float kMinOpacity = 0.09F;

// How a value is written.
enum class Syntax : uint8_t {
  kDisplay,
  kFontSize,
  kFont,
  kColor,
  kImage,
  kBackground,
  kDirection,
  kOffset,
  kMargin,
  kIndent,
  kTransform,
  kFilter,
  // These give their property, which is an effect, for some values.
  kHiddenOrNot,
  kOpacity,
  kSize,
  kPosition,
  kScheme,
  kBidi,
  kEffect,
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
    {"-webkit-transform", {Syntax::kTransform}},
    {"all", {Syntax::kEffect, kAnything}},
    {"animation", {Syntax::kEffect, kAnything}},
    {"animation-name", {Syntax::kEffect, kAnything}},
    {"backdrop-filter", {Syntax::kEffect, kPaint}},
    {"background", {Syntax::kBackground}},
    {"background-clip", {Syntax::kEffect, kPaint}},
    {"background-color", {Syntax::kColor, kBackgroundColor}},
    {"background-image", {Syntax::kImage}},
    {"border-image", {Syntax::kImage}},
    {"bottom", {Syntax::kOffset}},
    {"box-shadow", {Syntax::kImage}},
    {"clip", {Syntax::kEffect, kHides}},
    {"clip-path", {Syntax::kEffect, kHides}},
    {"color", {Syntax::kColor, kColor}},
    {"color-scheme", {Syntax::kScheme, kOverlaps}},
    {"content-visibility", {Syntax::kHiddenOrNot, kHides}},
    {"direction", {Syntax::kDirection}},
    {"display", {Syntax::kDisplay}},
    {"filter", {Syntax::kFilter}},
    {"float", {Syntax::kEffect, kOutOfLine}},
    {"font", {Syntax::kFont}},
    {"font-size", {Syntax::kFontSize}},
    {"font-size-adjust", {Syntax::kEffect, kZoom}},
    {"grid-area", {Syntax::kEffect, kOverlaps}},
    {"height", {Syntax::kSize, kSmallBox}},
    {"inset", {Syntax::kOffset}},
    {"left", {Syntax::kOffset}},
    {"margin", {Syntax::kMargin}},
    {"margin-bottom", {Syntax::kMargin}},
    {"margin-left", {Syntax::kMargin}},
    {"margin-right", {Syntax::kMargin}},
    {"margin-top", {Syntax::kMargin}},
    {"max-height", {Syntax::kSize, kSmallBox}},
    {"max-width", {Syntax::kSize, kSmallBox}},
    {"mix-blend-mode", {Syntax::kEffect, kPaint}},
    {"mso-hide", {Syntax::kEffect, kUnjudged}},
    {"opacity", {Syntax::kOpacity, kHides}},
    {"overflow", {Syntax::kEffect, kClips}},
    {"overflow-x", {Syntax::kEffect, kClips}},
    {"overflow-y", {Syntax::kEffect, kClips}},
    {"position", {Syntax::kPosition, kOutOfLine}},
    {"right", {Syntax::kOffset}},
    {"scale", {Syntax::kTransform}},
    {"text-indent", {Syntax::kIndent}},
    {"text-shadow", {Syntax::kEffect, kPaint}},
    {"top", {Syntax::kOffset}},
    {"transform", {Syntax::kTransform}},
    {"translate", {Syntax::kTransform}},
    {"unicode-bidi", {Syntax::kBidi, kOverride}},
    {"visibility", {Syntax::kHiddenOrNot, kHides}},
    {"width", {Syntax::kSize, kSmallBox}},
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

// Those that all clients know.
constexpr Keywords kUnits(std::to_array<Keyword<Value>>({
    {"px", {Value::kNumber, 1}},
    {"pt", {Value::kNumber, 96.F / 72}},
    {"pc", {Value::kNumber, 16}},
    {"in", {Value::kNumber, 96}},
    {"cm", {Value::kNumber, 96 / 2.54F}},
    {"mm", {Value::kNumber, 96 / 25.4F}},
    {"em", {Value::kEm, 1}},
    {"ex", {Value::kEm, 0.5F}},
}));

template <typename... Words>
bool IsAny(std::string_view text, Words... words) {
  return (IsWord(text, words) || ...);
}

// The next word or function call of a value.
std::string_view TakeWord(std::string_view* rest) {
  const std::string_view word = TakeCssItem(rest, kCssSpace);
  *rest = Trim(*rest);
  return word;
}

Value Length(std::string_view text, bool quirks) {
  const std::optional<Dimension> length = ParseDimension(text);
  if (!length) return kUnknown;
  if (length->unit.empty() && (quirks || length->number == 0)) {
    return {Value::kNumber, length->number};
  }
  const Value* unit = kUnits.Find(length->unit);
  return unit == nullptr ? kUnknown
                         : Value{unit->type, unit->number * length->number};
}

// Roughly, for a length that can only raise a doubt. Other units count as a
// letter's height.
std::optional<float> RoughPixels(std::string_view text) {
  const std::optional<Dimension> length = ParseDimension(text);
  if (!length) return std::nullopt;
  const Value exact = Length(text, /*quirks=*/true);
  return exact.type == Value::kNumber ? exact.number : 16 * length->number;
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

bool IsFaint(std::string_view opacity) {
  const std::optional<Dimension> share = ParseDimension(Trim(opacity));
  return share &&
         share->number < kMinOpacity * (share->unit == "%" ? 100.F : 1.F);
}

bool IsTransparent(std::string_view color) {
  if (color.starts_with('#')) {  // The last digits of #rgba or #rrggbbaa.
    return (color.size() == 5 && color[4] <= '1') ||
           (color.size() == 9 && color[7] <= '1');
  }
  const std::string_view channels = Arguments(color, "rgba").value_or("");
  return IsWord(color, "transparent") ||
         IsFaint(channels.substr(channels.rfind(',') + 1));
}

Value ColorValue(std::string_view text, bool quirks) {
  std::optional<Color> color = ParseCssColor(text);
  if (!color && quirks && (text.size() == 3 || text.size() == 6)) {
    color = ParseCssColor("#" + std::string(text));
  }
  if (color) return {.type = Value::kColor, .color = *color};
  if (IsWord(text, "currentcolor")) return {Value::kCurrentColor};
  return IsAny(text, "inherit", "transparent") ? kUnset : kUnknown;
}

bool HasEffect(Syntax syntax, std::string_view text) {
  switch (syntax) {
    case Syntax::kHiddenOrNot:
      return IsAny(text, "hidden", "collapse");
    case Syntax::kOpacity:
      return IsFaint(text);
    case Syntax::kSize: {
      const std::optional<float> pixels = RoughPixels(text);
      return pixels && *pixels <= kMaxEmptyBoxPixels;
    }
    case Syntax::kPosition:
      return !IsAny(text, "static", "relative");
    case Syntax::kScheme:
      return Lower(text).find("dark") != std::string::npos;
    case Syntax::kBidi:
      return IsAny(text, "bidi-override", "isolate-override");
    default:
      return !IsAny(text, "none", "normal", "visible", "1");
  }
}

// Where a box ends up depends on the layout, and on the client.
void DeclareMove(Syntax syntax, std::string_view text, Style* style) {
  while (!text.empty()) {
    const float pixels = RoughPixels(TakeWord(&text)).value_or(0);
    if (pixels < kFarBack || pixels > kFarOn) style->Add(kHides);
    if (syntax == Syntax::kOffset ? pixels != 0
                                  : syntax == Syntax::kMargin && pixels < 0) {
      style->Add(kOverlaps);
    }
  }
}

void Declare(Meaning meaning, std::string_view text, bool quirks, uint64_t rank,
             Style* style) {
  // A keyword that is not in the tables hides nothing, but a number or a
  // function might.
  const auto add = [&](Property property, Value value) {
    style->Add(property, value, rank);
    if (value.type == Value::kUnknown &&
        text.find_first_of("0#(") != std::string_view::npos) {
      style->Add(kUnjudged);
    }
  };
  switch (meaning.syntax) {
    case Syntax::kDisplay: {
      const Value::Type* type = kDisplays.Find(text);
      return add(kDisplay, type == nullptr ? kUnknown : Value{*type});
    }
    case Syntax::kFontSize:
      return add(kFontSize, FontSize(text, quirks));
    case Syntax::kFont:
      return add(kFontSize, SizeInFont(text));
    case Syntax::kColor:
      if (meaning.property == kColor && IsTransparent(text)) {
        style->Add(kHides);
        return add(kColor, kUnknown);
      }
      return add(meaning.property, ColorValue(text, quirks));
    case Syntax::kImage:
      return add(kBackgroundImage, IsWord(text, "none") ? kUnset : kUnknown);
    case Syntax::kBackground: {
      // Anything but a lone colour may have a picture in it.
      const Value color =
          IsWord(text, "none") ? kUnset : ColorValue(text, /*quirks=*/false);
      add(kBackgroundColor, color);
      return add(kBackgroundImage,
                 color.type == Value::kUnknown ? kUnknown : kUnset);
    }
    case Syntax::kDirection:
      return add(kDirection,
                 IsWord(text, "rtl") ? Value{Value::kRightToLeft} : kUnknown);
    case Syntax::kTransform:
      if (!HasEffect(Syntax::kEffect, text)) return;
      for (const Property effect : {kHides, kOverlaps, kZoom}) {
        style->Add(effect);
      }
      return;
    case Syntax::kFilter:
      if (IsFaint(Arguments(text, "opacity").value_or(""))) style->Add(kHides);
      if (HasEffect(Syntax::kEffect, text)) style->Add(kPaint);
      return;
    case Syntax::kOffset:
    case Syntax::kMargin:
    case Syntax::kIndent:
      DeclareMove(meaning.syntax, text, style);
      break;
    default:
      if (!HasEffect(meaning.syntax, text)) break;
      style->Add(meaning.property);
      if (meaning.syntax == Syntax::kPosition) style->Add(kOverlaps);
  }
  if (text.ends_with(')')) style->Add(kUnjudged);  // Such as calc() or var().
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
