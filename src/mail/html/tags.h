// What the HTML Standard says of each element, as far as it bears on the text
// that shows.

#ifndef TAMIS_MAIL_HTML_TAGS_H_
#define TAMIS_MAIL_HTML_TAGS_H_

#include <cstdint>
#include <string_view>

namespace tamis {

struct Tag {
  // The elements that have rules of their own. Those of one kind share a value.
  enum Kind : uint8_t {
    kOther,
    kAnchor,
    kPageBody,
    kBreak,
    kButton,
    kCaption,
    kCell,
    kColumn,
    kDefinition,
    kFont,
    kForm,
    kHeading,
    kHtml,
    kIgnored,
    kImage,
    kInput,
    kItem,
    kList,
    kMarquee,
    kMath,
    kMeta,
    kNobr,
    kOption,  // And the parts of a ruby, which end each other likewise.
    kOverride,
    kParagraph,
    kRow,
    kRowGroup,
    kSelect,
    kStyle,
    kSvg,
    kTable,
    kTemplate,
  };

  enum Trait : uint32_t {
    // How it is parsed.
    kVoid = 1 << 0,
    kRawText = 1 << 1,     // It holds no tags.
    kEscapable = 1 << 2,   // Its raw text has character references.
    kSpecial = 1 << 3,     // The end tag of an inline element does not end it.
    kScope = 1 << 4,       // Nor does that of a block.
    kMarker = 1 << 5,      // Formatting does not carry into or out of it.
    kFormatting = 1 << 6,  // It is opened again after a block has ended it.
    kEndsParagraph = 1 << 7,
    kImpliedEnd = 1 << 8,  // Its end tag may be left out.
    kTablePart = 1 << 9,
    kInHead = 1 << 10,       // It does not start the body.
    kEndsForeign = 1 << 11,  // It ends SVG and MathML.
    kHoldsHtml = 1 << 12,    // Within those, its content is HTML again.
    kItemPasses = 1 << 13,   // A list item ends the one before through it.

    // How it looks by default.
    kBlock = 1 << 14,
    kUnseen = 1 << 15,
    kOwnLook = 1 << 16,  // It has colours and a font of its own.
    kLarger = 1 << 17,
    kFallback = 1 << 18,  // Its text shows in clients that do not know it.
  };

  bool Has(uint32_t any) const { return (traits & any) != 0; }

  uint32_t traits = 0;
  Kind kind = kOther;
};

// Names that the standard does not know share one Tag, of an inline element.
const Tag& FindTag(std::string_view name);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_TAGS_H_
