#include "mail/html/look.h"

namespace tamis {
namespace {

using enum Property;

constexpr float kDefaultFontPixels = 16;
// #eee on white is below this, and #ddd above.
constexpr float kMinContrast = 0.09F;

Value::Type Display(const Tag& tag, const Style& style) {
  Value::Type display = style[kDisplay].type;
  if (display == Value::kUnset) {
    if (tag.Has(Tag::kUnseen)) return Value::kNone;
    display = tag.Has(Tag::kBlock) ? Value::kBlock : Value::kInline;
    if (tag.Has(Tag::kTablePart) || tag.kind == Tag::kTable) {
      display = Value::kTablePart;
    }
  }
  const bool boxed = style.Declares(kOutOfLine);
  return boxed && display == Value::kInline ? Value::kInlineBlock : display;
}

}  // namespace

Look Look::Child(const Tag& tag, const Style& style) const {
  Look look = *this;
  const Value::Type display = Display(tag, style);
  look.breaks_ = display == Value::kBlock || display == Value::kTablePart ||
                 (display == Value::kUnknown && tag.Has(Tag::kBlock));
  look.removed_ |= display == Value::kNone;
  if (tag.kind == Tag::kSvg) look.painted_ = look.zoomed_ = true;
  if (tag.Has(Tag::kFallback)) ++look.doubts_;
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

  if (style.Declares(kDirection)) {
    look.right_to_left_ = style[kDirection].type == Value::kRightToLeft;
  }
  look.overrides_ = (tag.kind == Tag::kOverride || style.Declares(kOverride)) &&
                    (look.right_to_left_ || reversed_) && !look.removed_;
  if (look.overrides_) {
    look.reversed_ = look.right_to_left_;
    look.override_in_doubt_ = tag.kind != Tag::kOverride;
  }

  if (style.Declares(kHides, kAnything)) look.SetEffects(style);
  if (style.Declares(kAnything)) {
    look.removed_ = removed_;
  } else if (style.Declares(kColor, kBackgroundImage)) {
    look.SetColors(style);
  }
  // Whatever spills out of a small box lies over anything.
  if (style.Declares(kSmallBox) &&
      (display == Value::kBlock || display == Value::kInlineBlock)) {
    look.background_.reset();
  }
  if (display == Value::kUnknown && look.background_ != block_background_) {
    look.background_.reset();
  }
  if (display != Value::kInline || !look.background_) {
    look.block_background_ = look.background_;
  }
  look.breaks_ &= !look.removed_;
  look.Judge();
  return look;
}

Look Look::WithoutFont(const Look& body) const {
  Look look = *this;
  look.font_size_ = kDefaultFontPixels;
  look.fixed_size_ = false;
  if (color_ != body.color_) look.color_.reset();  // Clients differ.
  return look;
}

void Look::SetFontSize(const Tag& tag, Value size) {
  if (size.type == Value::kUnset) {
    if (tag.Has(Tag::kLarger)) font_size_ *= 2;
  } else if (size.type == Value::kEm) {
    font_size_ *= size.number;
  } else {
    fixed_size_ = size.type == Value::kNumber;
    font_size_ = fixed_size_ ? size.number : kDefaultFontPixels;
  }
}

void Look::SetColors(const Style& style) {
  const Value color = style[kColor];
  if (color.type == Value::kColor) color_ = color.color;
  if (color.type == Value::kUnknown) color_.reset();

  const Value fill = style[kBackgroundColor];
  if (fill.type == Value::kColor) background_ = fill.color;
  if (fill.type == Value::kCurrentColor) background_ = color_;
  // A box that is hidden paints nothing, though its children may show.
  if (fill.type == Value::kUnknown ||
      (fill.type != Value::kUnset && may_be_hidden_) ||
      style[kBackgroundImage].type == Value::kUnknown) {
    background_.reset();
  }
}

void Look::SetEffects(const Style& style) {
  ++doubts_;
  hidden_somewhere_ |= style.Declares(kHides) ||
                       (style.Declares(kClips) && style.Declares(kSmallBox));
  may_be_hidden_ |= hidden_somewhere_ || style.Declares(kMayHide);
  painted_ |= style.Declares(kPaint) || style.Declares(kAnything);
  zoomed_ |= style.Declares(kZoom, kAnything);
}

void Look::Judge() {
  // Browsers keep a size legible unless the page gives it as a length.
  const bool tiny = !zoomed_ && font_size_ < kMinFontPixels &&
                    (fixed_size_ || font_size_ == 0);
  const bool blank = !painted_ && color_ && background_ &&
                     Contrast(*color_, *background_) < kMinContrast;
  faint_ = blank && overlaps_;
  sight_ = blank && !overlaps_ ? Sight::kBlank : Sight::kSeen;
  if (removed_ || tiny) sight_ = Sight::kAbsent;
}

}  // namespace tamis
