#ifndef TAMIS_MAIL_HTML_LOOK_H_
#define TAMIS_MAIL_HTML_LOOK_H_

#include <cstdint>
#include <optional>

#include "mail/html/color.h"
#include "mail/html/style.h"
#include "mail/html/tags.h"

namespace tamis {

// How the text of an element shows. It follows from the parent's look and the
// element's style alone, with no layout. Whatever cannot be told leaves the
// text seen.
class Look {
 public:
  enum class Sight {
    kSeen,
    kBlank,   // It leaves a gap, which parts the words on its sides.
    kAbsent,  // It takes no room.
  };

  // That of a page's root: black on white.
  Look() = default;

  Look Child(const Tag& tag, const Style& style) const;

  // The same, but without the size and colour, which a table does not inherit
  // in pages that lack a modern doctype.
  Look WithoutFont(const Look& body) const;

  // Makes the current font size the one that `rem` refers to.
  void MakeRoot() { root_font_size_ = font_size_; }
  void ForgetBackground() { background_ = block_background_ = std::nullopt; }

  Sight sight() const { return sight_; }

  // Whether anything else than text would show in it, such as a picture.
  bool box_shows() const;

  // Whether the element starts and ends a line.
  bool breaks() const { return breaks_; }

  // How many bytes at the start of a block its indent moves off the page.
  size_t IndentedBytes() const;

 private:
  float Pixels(Value length) const;
  void SetFontSize(const Tag& tag, Value size);
  void SetColors(const Tag& tag, const Style& style);
  void SetPlace(const Style& style, Value::Type display);
  void SetClipping(const Style& style, Value::Type display);
  Sight Judge() const;

  // In pixels. The place is how far it has been moved from the flow of text.
  float font_size_ = 16, root_font_size_ = 16;
  float x_ = 0, y_ = 0, indent_ = 0;
  float opacity_ = 1;
  std::optional<Color> color_ = kBlack, background_ = kWhite;
  std::optional<Color> block_background_ = kWhite;  // Of the nearest block.

  bool removed_ = false;    // By display:none.
  bool invisible_ = false;  // By visibility:hidden, which a child can undo.
  bool clipped_ = false;    // By a box without room, which a child can leave.
  bool undrawn_ = false;    // In SVG, but outside its text.
  bool lifted_ = false;     // Out of the flow of text.
  bool fixed_size_ = false;
  bool painted_ = false;  // The colours do not tell whether it shows.
  bool zoomed_ = false;   // Nor do its size and place.

  bool breaks_ = false;
  Sight sight_ = Sight::kSeen;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_LOOK_H_
