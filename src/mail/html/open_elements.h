#ifndef TAMIS_MAIL_HTML_OPEN_ELEMENTS_H_
#define TAMIS_MAIL_HTML_OPEN_ELEMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mail/html/look.h"
#include "mail/html/stylist.h"

namespace tamis {

// Tracks which elements enclose the text at hand, by the HTML Standard's rules
// of tree construction (section 13.2.6), but builds no tree.
//
// Those rules search and reopen elements, which a hostile page can make take
// quadratic time. So there is a budget of steps in proportion to the page's
// size. Once that or the depth runs out, the page is flat: all further text is
// seen.
class OpenElements {
 public:
  static constexpr size_t kMaxDepth = 10000;

  OpenElements(size_t page_bytes, Stylist* stylist);

  // Handles a start tag, and returns the look of its element.
  Look Start(const Element& element, const LookAttributes& attributes,
             bool self_closing);
  void End(const Element& element);

  // The look of text that comes now.
  const Look& TextLook(bool only_spaces);

  // If a line has ended since the last call, the number of elements that might
  // hide its end.
  std::optional<int> TakeLineEnd() { return std::exchange(line_end_, {}); }

  // Unicode's controls for the overrides of direction that have started and
  // ended. The caller clears them.
  std::string& controls() { return controls_; }

  bool flat() const { return flat_; }
  bool in_body() const { return in_body_; }
  bool in_template() const { return templates_ > 0; }
  // Whether tags are those of SVG or MathML here.
  bool in_foreign() const {
    return stack_.back().foreign && !stack_.back().tag->Has(Tag::kHoldsHtml);
  }

 private:
  struct Open : Element {
    Look look;
    bool foreign = false;
  };

  // A formatting element that its end tag has not ended, or with a null tag,
  // the start of an element that is a Tag::kMarker.
  struct Formatting : Element {
    bool open = true;
  };

  // The place in stack_ of the innermost element that is `wanted`, or 0 if one
  // that `stops` comes first.
  template <typename Wanted, typename Stops>
  size_t Find(Wanted wanted, Stops stops);
  template <typename Stops>
  size_t FindNamed(std::string_view name, Stops stops);
  size_t FindInScope(Tag::Kind kind);
  size_t FindTable();
  bool InTableItself() const;
  const Look& ParentLook(bool is_table_part);

  void EndLine(const Open& open);
  bool CheckLimits();
  void StartBody();
  bool MakePlaceFor(const Element& element);
  void EndImplied(const Tag& tag);
  bool StartTablePart(const Element& element);
  void Push(const Element& element, const LookAttributes& attributes,
            bool foreign = false);
  void PopThrough(size_t place);
  void EndForm();

  LookAttributes ReadAgain(const Element& element);
  void AddFormatting(const Element& element);
  void ReopenFormatting();
  bool EndFormatting(const Tag& tag);

  Stylist* const stylist_;
  int64_t budget_;
  std::vector<Open> stack_;  // The body comes first, and stays.
  std::vector<Formatting> formatting_;
  int paragraphs_ = 0, templates_ = 0;  // In stack_.
  bool in_form_ = false;
  bool in_body_ = false;
  bool flat_ = false;
  std::optional<int> line_end_;
  std::string controls_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_OPEN_ELEMENTS_H_
