#include "mail/html/look.h"

#include <algorithm>

namespace tamis {
namespace {

using enum Property;

constexpr float kDefaultFontPixels = 16;
// Smaller letters, and boxes no larger, show nothing that can be read.
constexpr float kMinFontPixels = 3;
constexpr float kMaxEmptyBoxPixels = 2;
// #eee on white is below this, and #ddd above.
constexpr float kMinContrast = 0.09F;
// A line is no longer than a wide window, and a reader does not scroll far to
// the side.
constexpr float kOffLeft = -900;
constexpr float kOffRight = 5000;
constexpr float kOffTop = -900;
// What stays in the flow starts from an unknown way down the page.
constexpr float kFarUp = -5000;

bool IsLength(Value value) {
  return value.type == Value::kNumber || value.type == Value::kEm ||
         value.type == Value::kRem;
}

Value::Type Display(const Tag& tag, const Style& style) {
  Value::Type display = style[kDisplay].type;
  if (display == Value::kUnset) {
    if (tag.Has(Tag::kUnseen)) return Value::kNone;
    display = tag.Has(Tag::kBlock) ? Value::kBlock : Value::kInline;
    if (tag.Has(Tag::kTablePart) || tag.kind == Tag::kTable) {
      display = Value::kTablePart;
    }
  }
  const bool boxed = style[kPosition].type == Value::kAbsolute ||
                     style[kFloat].type == Value::kBlock;
  return boxed && display == Value::kInline ? Value::kInlineBlock : display;
}

}  // namespace

Look Look::Child(const Tag& tag, const Style& style) const {
  Look look = *this;
  const Value::Type display = Display(tag, style);
  look.breaks_ = display == Value::kBlock || display == Value::kTablePart ||
                 (display == Value::kUnknown && tag.Has(Tag::kBlock));
  look.removed_ |= display == Value::kNone;
  if (tag.kind == Tag::kSvg)
    look.undrawn_ = look.painted_ = look.zoomed_ = true;
  if (tag.kind == Tag::kSvgText) look.undrawn_ = false;
  if (tag.Has(Tag::kOwnLook) || style.Declares(kAnything)) {
    look.color_ = look.background_ = std::nullopt;
    look.font_size_ = kDefaultFontPixels;
  }
  look.SetFontSize(tag, style[kFontSize]);
  // An inline element paints only behind its own line, as high as its font.
  if (display == Value::kBlock || display == Value::kTablePart) {
    if (look.background_) look.background_ = block_background_;
  } else if (background_ != block_background_ &&
             (display != Value::kInline || look.font_size_ > 2 * font_size_)) {
    look.background_.reset();
  }

  if (style.Declares(kAnything)) {
    look.removed_ = removed_;
    look.invisible_ = look.clipped_ = false;
    look.painted_ = look.zoomed_ = true;
  } else if (!style.empty()) {
    const Value::Type visibility = style[kVisibility].type;
    if (visibility != Value::kUnset)
      look.invisible_ = visibility == Value::kNone;
    // With display:contents there is no box to fade or clip.
    const bool has_box = display != Value::kUnknown;
    if (has_box && style[kOpacity].type == Value::kNumber) {
      look.opacity_ *= style[kOpacity].number;
    }
    look.painted_ |= style.Declares(kPaint);
    look.zoomed_ |= style.Declares(kZoom);
    if (style.Declares(kPaddingLeft) || style.Declares(kPosition, kTransform)) {
      look.SetPlace(style, display);
    }
    look.SetColors(tag, style);
    if (has_box && style.Declares(kOverflowX, kClipPath)) {
      look.SetClipping(style, display);
    }
  }
  if (display == Value::kUnknown && look.background_ != block_background_) {
    look.background_.reset();
  }
  if (display != Value::kInline || !look.background_) {
    look.block_background_ = look.background_;
  }
  look.sight_ = look.Judge();
  if (look.removed_ || (look.lifted_ && look.sight_ != Sight::kSeen)) {
    look.breaks_ = false;
  }
  return look;
}

Look Look::WithoutFont(const Look& body) const {
  Look look = *this;
  look.font_size_ = kDefaultFontPixels;
  look.fixed_size_ = false;
  look.indent_ = 0;
  if (color_ != body.color_) look.color_.reset();  // Clients differ.
  return look;
}

size_t Look::IndentedBytes() const {
  if (zoomed_ || !(x_ + indent_ < kOffLeft)) return 0;
  // A letter is about half as wide as it is high.
  return static_cast<size_t>(
      std::min(-(x_ + indent_) / std::max(1.F, font_size_ / 2), 1e6F));
}

// 0 for what is no length.
float Look::Pixels(Value length) const {
  if (length.type == Value::kEm) return length.number * font_size_;
  if (length.type == Value::kRem) return length.number * root_font_size_;
  return length.type == Value::kNumber ? length.number : 0;
}

void Look::SetFontSize(const Tag& tag, Value size) {
  if (size.type == Value::kUnset) {
    if (tag.Has(Tag::kLarger)) font_size_ *= 2;
    return;
  }
  font_size_ = IsLength(size) ? Pixels(size) : kDefaultFontPixels;
  if (size.type != Value::kEm) fixed_size_ = IsLength(size);
}

void Look::SetColors(const Tag& tag, const Style& style) {
  const Value color = style[kColor];
  if (color.type == Value::kColor) color_ = color.color;
  if (color.type == Value::kUnknown) color_.reset();

  // What is invisible has no background, but a cell paints that of its row.
  if (invisible_ && !tag.Has(Tag::kTablePart)) return;
  const Value value = style[kBackgroundColor];
  std::optional<Color> fill = kTransparent;
  if (value.type == Value::kColor) fill = value.color;
  if (value.type == Value::kCurrentColor) fill = color_;
  if (value.type == Value::kUnknown || (invisible_ && fill != kTransparent) ||
      style[kBackgroundImage].type == Value::kUnknown || !fill) {
    background_.reset();
  } else if (fill->alpha == 255) {
    background_ = fill;
  } else if (background_) {
    background_ = Blend(*fill, *background_);
  }
}

void Look::SetPlace(const Style& style, Value::Type display) {
  const bool is_inline =
      display == Value::kInline || display == Value::kUnknown;
  bool unknown = false;
  const auto pixels = [&](Property property) {
    unknown |= style[property].type == Value::kUnknown;
    return Pixels(style[property]);
  };
  const Value::Type position = style[kPosition].type;
  float right = pixels(kMarginLeft);
  float down = pixels(kMarginTop);
  // A margin moves only the first line of an inline element, and no table cell.
  if (is_inline || display == Value::kTablePart) {
    right = std::max(0.F, std::min(right, -x_));
    down = 0;
  }
  if (position == Value::kAbsolute || position == Value::kRelative) {
    right +=
        style[kLeft].type == Value::kUnset ? -pixels(kRight) : pixels(kLeft);
    down += style[kTop].type == Value::kUnset ? -pixels(kBottom) : pixels(kTop);
  }
  if (!is_inline) {
    if (style[kTransform].type == Value::kNone) opacity_ = 0;
    right += pixels(kTransform);
    if (style.Declares(kTextIndent)) indent_ = Pixels(style[kTextIndent]);
  }
  zoomed_ |= style[kTransform].type == Value::kUnknown;

  // What has moved may lie over anything.
  const bool leaves =
      position == Value::kAbsolute || position == Value::kUnknown;
  if (leaves || right < 0 || down < 0 ||
      (position == Value::kRelative && (right != 0 || down != 0))) {
    background_.reset();
  }
  if (leaves) {
    clipped_ = false;
    lifted_ = true;
    // It may be placed from the corner of the page, wherever its parent is.
    if (style.Declares(kLeft) || style.Declares(kRight)) x_ = 0;
    if (style.Declares(kTop) || style.Declares(kBottom)) y_ = 0;
  }
  const bool from_top = position == Value::kAbsolute && IsLength(style[kTop]);
  x_ += right + pixels(kPaddingLeft);
  y_ += (from_top || down < kFarUp ? down : std::max(0.F, down));
  if (y_ < 0) y_ += pixels(kPaddingTop);
  if (unknown) x_ = y_ = 0;
}

void Look::SetClipping(const Style& style, Value::Type display) {
  if (style[kClipPath].type == Value::kNone ||
      (style[kClip].type == Value::kNone &&
       style[kPosition].type == Value::kAbsolute)) {
    opacity_ = 0;
  }
  if (display != Value::kBlock && display != Value::kInlineBlock) return;
  const auto small = [&](Property property) {
    return IsLength(style[property]) &&
           Pixels(style[property]) <= kMaxEmptyBoxPixels;
  };
  const auto no_room = [&](Property property) {
    return style[property].type == Value::kUnset || small(property);
  };
  const bool flat = small(kHeight) || small(kMaxHeight);
  const bool narrow = small(kWidth) || small(kMaxWidth);
  if (!flat && !narrow) return;
  clipped_ |= flat && style[kOverflowY].type == Value::kNone &&
              no_room(kMinHeight) && no_room(kPaddingTop) &&
              no_room(kPaddingBottom);
  clipped_ |= narrow && style[kOverflowX].type == Value::kNone &&
              no_room(kMinWidth) && no_room(kPaddingLeft) &&
              no_room(kPaddingRight);
  background_.reset();  // Whatever spills out of the box lies over anything.
}

bool Look::box_shows() const {
  const bool away = clipped_ || x_ < kOffLeft || x_ > kOffRight || y_ < kOffTop;
  return !removed_ && !invisible_ && opacity_ >= kMinContrast &&
         (zoomed_ || !away);
}

Look::Sight Look::Judge() const {
  // Browsers keep a size legible unless the page gives it as a length.
  const bool tiny =
      font_size_ < kMinFontPixels && (fixed_size_ || font_size_ == 0);
  if (removed_ || undrawn_ || (!zoomed_ && (tiny || clipped_))) {
    return Sight::kAbsent;
  }
  float contrast = opacity_;
  if (!painted_ && color_) {
    contrast *= background_
                    ? Contrast(Blend(*color_, *background_), *background_)
                    : static_cast<float>(color_->alpha) / 255;
  }
  if (contrast >= kMinContrast && box_shows()) return Sight::kSeen;
  return lifted_ ? Sight::kAbsent : Sight::kBlank;
}

}  // namespace tamis
