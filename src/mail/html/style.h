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

// Smaller letters, and boxes no larger, show nothing that can be read.
inline constexpr float kMinFontPixels = 3;
inline constexpr float kMaxEmptyBoxPixels = 2;

enum class Property : uint8_t {
  kDisplay,
  kFontSize,
  kColor,
  kBackgroundColor,
  kBackgroundImage,
  // The rest hide nothing, so even a rule in doubt can declare them as it is.
  kDirection,
  kOverride,  // Letters run in that direction, whatever their script.
  // These have no value. Each stands for all the declarations with one effect.
  kHides,      // Some clients hide the text, and others do not.
  kMayHide,    // A rule that may not apply would hide it.
  kUnjudged,   // The effect cannot be told without a browser.
  kClips,      // What does not fit in the box is cut off.
  kSmallBox,   // No text fits in the box.
  kOutOfLine,  // It floats, or has a position of its own.
  kOverlaps,  // Any text of the page may have another background than it seems.
  kPaint,     // Text may show whatever its colours, as with a shadow.
  kZoom,      // Text may show whatever its size.
  kAnything,  // Text may show whatever its style, as with an animation.
};
inline constexpr size_t kProperties =
    static_cast<size_t>(Property::kAnything) + 1;

struct Value {
  enum Type : uint8_t {
    kUnknown,  // It cannot be told, and so must hide nothing.
    kUnset,    // As if the property had no declaration.
    kNone,
    kInline,
    kInlineBlock,
    kBlock,
    kTablePart,
    kRightToLeft,
    kNumber,  // Pixels, for a length.
    kEm,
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

  void Add(Property effect) { Add(effect, {Value::kUnknown}); }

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
