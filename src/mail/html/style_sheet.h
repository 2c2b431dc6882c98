#ifndef TAMIS_MAIL_HTML_STYLE_SHEET_H_
#define TAMIS_MAIL_HTML_STYLE_SHEET_H_

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "mail/html/style.h"

namespace tamis {

// The rules of a page's <style> elements.
//
// A rule is followed if its selectors are simple: a type, a class or an id, or
// a type with one of those. Any other rule is in doubt, as is one that holds
// only on some screens or that stands in the body, where Gmail ignores it. It
// makes the properties that it declares unknown for each element that it might
// match, so it can show text but never hide it.
class StyleSheet {
 public:
  static constexpr size_t kMaxSelectors = 20000;
  // The rank of a style attribute, which is above that of any rule.
  static constexpr uint64_t kInlineRank = uint64_t{1} << 62;

  // Adds a <style> element's content. `media` is its attribute of that name.
  void Add(std::string_view css, std::string_view media, bool quirks,
           bool in_body);

  bool empty() const { return rules_.empty(); }

  // Whether rules were left out, because there were too many or they were
  // nested too deep.
  bool overflowed() const { return overflowed_; }

  // Adds the declarations for an element to `*style`, and returns their number.
  // It stops soon after `limit`.
  size_t Apply(std::string_view type, std::string_view classes,
               std::string_view id, size_t limit, Style* style) const;

 private:
  void AddRules(std::string_view css, bool sure, int depth);
  void AddRule(std::string_view selectors, std::string_view block, bool sure,
               int depth);

  bool quirks_ = false;
  bool in_body_ = false;  // Of the sheet that is being added.
  bool overflowed_ = false;
  size_t selectors_ = 0;
  // The declarations that win among the rules with one selector, by its hash.
  absl::flat_hash_map<uint64_t, std::vector<Declaration>> rules_;
  // The top bits of those hashes, which rule out most elements.
  static constexpr int kKeyShift = 56;
  std::bitset<1 << (64 - kKeyShift)> maybe_keys_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_STYLE_SHEET_H_
