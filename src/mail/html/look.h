#ifndef TAMIS_MAIL_HTML_LOOK_H_
#define TAMIS_MAIL_HTML_LOOK_H_

#include <cstdint>
#include <optional>

#include "mail/html/color.h"
#include "mail/html/style.h"
#include "mail/html/tags.h"
#include "mail/readings.h"

namespace tamis {

// How the text of an element shows. It follows from the parent's look and the
// element's style alone, with no layout. Only what all the major mail clients
// honour hides text: display:none, a tiny font and the background's colour.
// Whatever else might hide it is a doubt, and leaves it seen.
class Look {
 public:
  enum class Sight : uint8_t {
    kSeen,
    kBlank,   // It leaves a gap, which parts the words on its sides.
    kAbsent,  // It takes no room.
  };

  // That of a page's root: black on white.
  Look() = default;
  // On a page where boxes may overlap, colours can only raise a doubt.
  explicit Look(bool overlaps) : overlaps_(overlaps) {}

  // That of text which the other clients leave out.
  static Look InOutlookOnly() {
    Look look;
    look.hidden_somewhere_ = true;
    return look;
  }

  Look Child(const Tag& tag, const Style& style) const;

  // The same, but without the size and colour, which a table does not inherit
  // in pages that lack a modern doctype.
  Look WithoutFont(const Look& body) const;

  void ForgetBackground() { background_ = block_background_ = std::nullopt; }

  Sight sight() const { return sight_; }

  // Whether anything else than text would show in it, such as a picture.
  bool box_shows() const { return !removed_; }

  // Whether the element starts and ends a line.
  bool breaks() const { return breaks_; }

  // How many elements round the text might hide it, as Doubts counts them.
  int doubts() const {
    return doubts_ + (hidden_somewhere_ || faint_ ? Doubts::kHidden : 0);
  }

  // Whether a style that hides it in some clients applies, or may apply.
  bool may_be_hidden() const { return may_be_hidden_ || faint_; }

  // Whether the element sets the direction of its letters, as <bdo> does.
  bool overrides() const { return overrides_; }
  // Whether letters run from right to left by such an element, and whether that
  // is by a style which some clients ignore.
  bool reversed() const { return reversed_; }
  bool override_in_doubt() const { return override_in_doubt_; }

 private:
  void SetFontSize(const Tag& tag, Value size);
  void SetColors(const Style& style);
  void SetEffects(const Style& style);
  void Judge();

  float font_size_ = 16;  // In pixels.
  int doubts_ = 0;
  std::optional<Color> color_ = kBlack, background_ = kWhite;
  std::optional<Color> block_background_ = kWhite;  // Of the nearest block.

  bool removed_ = false;  // By display:none.
  bool hidden_somewhere_ = false, may_be_hidden_ = false;
  bool fixed_size_ = false;
  bool overlaps_ = false;
  bool painted_ = false;  // The colours do not tell whether it shows.
  bool zoomed_ = false;   // Nor does its size.
  bool right_to_left_ = false, reversed_ = false, override_in_doubt_ = false;

  // These are not inherited.
  bool breaks_ = false;
  bool overrides_ = false;
  bool faint_ = false;  // It would be blank, but boxes may overlap.
  Sight sight_ = Sight::kSeen;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_LOOK_H_
