#ifndef TAMIS_MAIL_HTML_STYLIST_H_
#define TAMIS_MAIL_HTML_STYLIST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "mail/html/look.h"
#include "mail/html/style_sheet.h"
#include "mail/html/tags.h"
#include "mail/html/tokenizer.h"

namespace tamis {

// An element as the page wrote it.
struct Element {
  const Tag* tag;
  std::string_view name;
  std::string_view attributes;

  // Tells apart the elements of one page.
  const char* id() const { return name.data(); }
};

// Gives the elements of one page their looks. It holds all that bears on the
// page as a whole. Some of that may come after the text which it styles, and
// the page is then read a second time.
class Stylist {
 public:
  bool quirks() const { return quirks_; }
  bool overflowed() const { return sheet_.overflowed(); }

  // Whether looks that were given out may have been wrong.
  bool changed() const { return changed_; }

  // Whether text may have another background than its ancestors give it. Until
  // Freeze(), looks take no account of that.
  bool overlaps() const { return overlaps_; }

  // These add to what is known of the page. After Freeze() they do nothing.
  void SetDoctype(std::string_view doctype);
  void AddSheet(const Element& style, std::string_view css, bool in_body);
  void AddMeta(const Element& meta);
  // For each <html> and <body> tag, which all describe the same two elements.
  void AddRootAttributes(const Element& element);
  // For an element that misnested tags have moved, so that it does not hold
  // what it seemed to. It hides nothing, if it has any style.
  void Distrust(const Element& element);
  void Freeze() { frozen_ = true; }

  // The look of the body, from which all others follow.
  Look BodyLook();

  // Takes a few steps for each rule's declaration from `*budget`.
  Look LookOf(const Element& element, const LookAttributes& attributes,
              const Look& parent, int64_t* budget);

 private:
  void AddHints(const Tag& tag, const LookAttributes& attributes, Style* style);
  void AddInlineStyle(std::string_view text, Style* style);

  bool quirks_ = true;
  bool frozen_ = false;
  bool started_ = false;
  bool changed_ = false;
  bool overlaps_ = false;
  StyleSheet sheet_;
  LookAttributes html_, body_;
  Look body_look_;
  absl::flat_hash_set<const char*> distrusted_;

  // Pages repeat a few style attributes many times. Each is a range of parsed_.
  absl::flat_hash_map<absl::string_view, std::pair<size_t, size_t>>
      inline_styles_;
  std::vector<Declaration> parsed_;
  std::string buffer_, second_buffer_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_STYLIST_H_
