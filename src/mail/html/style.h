// The CSS declarations that decide whether text shows, and their cascade.

#ifndef TAMIS_MAIL_HTML_STYLE_H_
#define TAMIS_MAIL_HTML_STYLE_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "mail/html/color.h"

namespace tamis {

enum class Property : uint8_t {
  kDisplay,
  kVisibility,
  kOpacity,
  kFontSize,
  kColor,
  kBackgroundColor,
  kBackgroundImage,
  // The box.
  kOverflowX,
  kOverflowY,
  kWidth,
  kMaxWidth,
  kMinWidth,
  kHeight,
  kMaxHeight,
  kMinHeight,
  kPaddingTop,
  kPaddingRight,
  kPaddingBottom,
  kPaddingLeft,
  kClip,
  kClipPath,
  kFloat,
  // Its place.
  kPosition,
  kTop,
  kRight,
  kBottom,
  kLeft,
  kMarginTop,
  kMarginLeft,
  kTextIndent,
  kTransform,
  // These stand for all that may show text whatever its colours (a shadow), its
  // size and place (a zoom) or its whole style (an animation).
  kPaint,
  kZoom,
  kAnything,
};
inline constexpr size_t kProperties =
    static_cast<size_t>(Property::kAnything) + 1;

struct Value {
  enum Type : uint8_t {
    kUnknown,  // It cannot be told, and so must hide nothing.
    kUnset,    // As if the property had no declaration.
    kNone,     // Nothing shows: display:none, overflow:hidden, an empty clip.
    kInline,
    kInlineBlock,
    kBlock,
    kTablePart,
    kRelative,
    kAbsolute,
    kNumber,  // Pixels, for a length.
    kEm,
    kRem,
    kColor,
    kCurrentColor,
  };

  Type type;
  float number;
  Color color;
};

struct Declaration {
  Property property;
  Value value;
  // The highest wins, and the later of two equals.
  uint64_t rank;
};

// Added to the rank of a declaration that is marked !important.
inline constexpr uint64_t kImportantRank = uint64_t{1} << 63;

// Appends what "name: value; ..." declares, with ranks of 0 or kImportantRank
// and each property at most once. `quirks` is for pages without a modern
// doctype, where a length needs no unit and a colour no '#'.
void ParseDeclarations(std::string_view text, bool quirks,
                       std::vector<Declaration>* out);

// The declarations that win for one element.
class Style {
 public:
  void Add(Property property, Value value, uint64_t rank = 0) {
    const auto i = static_cast<size_t>(property);
    if (Declares(property) && rank < ranks_[i]) return;
    declared_ |= uint64_t{1} << i;
    values_[i] = value;
    ranks_[i] = rank;
  }

  // Adds each, with its rank raised by `rank`.
  void Add(std::span<const Declaration> declarations, uint64_t rank) {
    for (const Declaration& declaration : declarations) {
      Add(declaration.property, declaration.value, declaration.rank + rank);
    }
  }

  bool empty() const { return declared_ == 0; }

  // Whether any property from `first` to `last` is declared.
  bool Declares(Property first, Property last) const {
    return (declared_ & ((uint64_t{2} << static_cast<int>(last)) - 1)) >>
               static_cast<int>(first) !=
           0;
  }
  bool Declares(Property property) const {
    return Declares(property, property);
  }

  Value operator[](Property property) const {
    return Declares(property) ? values_[static_cast<size_t>(property)]
                              : Value{Value::kUnset};
  }

  void AppendTo(std::vector<Declaration>* out) const;

 private:
  uint64_t declared_ = 0;
  // Set only where declared: there is a Style for each element.
  std::array<Value, kProperties> values_;
  std::array<uint64_t, kProperties> ranks_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_STYLE_H_
