#include "mail/html/style_sheet.h"

#include <algorithm>
#include <string>

#include "mail/html/css_syntax.h"
#include "mail/html/keywords.h"
#include "mail/html/tokenizer.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int kMaxRuleDepth = 4;
// Mail is read on screens between these widths, in pixels.
constexpr float kNarrowestScreen = 320;
constexpr float kWidestScreen = 2000;

// A rule's rank is its specificity and then its place.
constexpr uint64_t kTypeRank = uint64_t{1} << 32;
constexpr uint64_t kClassRank = kTypeRank << 1;
constexpr uint64_t kIdRank = kTypeRank << 2;
constexpr uint64_t kDoubtfulRank = kTypeRank << 3;

constexpr CssStops kCombinators(" \t\n\r\f>+~");
constexpr CssStops kPreludeEnd("{;");
constexpr CssStops kBlockStart("{");
constexpr CssStops kBlockEnd("}");

enum class Holds { kNever, kSometimes, kAlways };

Holds ConditionHolds(std::string_view word) {
  if (IsWord(word, "print")) return Holds::kNever;
  if (IsWord(word, "all") || IsWord(word, "screen")) return Holds::kAlways;
  std::string_view test = Arguments(word, "").value_or("");
  const std::string_view feature = Trim(TakeUntil(&test, ':'));
  const std::optional<Dimension> width = ParseDimension(Trim(test));
  if (!width || (width->unit != "px" && test != "0")) return Holds::kSometimes;
  if (IsWord(feature, "min-width")) {
    if (width->number <= kNarrowestScreen) return Holds::kAlways;
  } else if (IsWord(feature, "max-width")) {
    if (width->number >= kWidestScreen) return Holds::kAlways;
  }
  return Holds::kSometimes;
}

// For the likes of "only screen and (max-width: 600px), print".
Holds MediaHold(std::string_view queries) {
  if (Trim(queries).empty()) return Holds::kAlways;
  Holds any = Holds::kNever;
  while (!queries.empty()) {
    std::string_view query = Trim(TakeCssItem(&queries, kCssComma));
    if (StartsWithIgnoreCase(query, "only ")) query.remove_prefix(5);
    Holds all = ConditionHolds(TakeCssItem(&query, kCssSpace));
    while (!query.empty()) {
      const bool joined = IsWord(TakeCssItem(&query, kCssSpace), "and");
      const std::string_view word = TakeCssItem(&query, kCssSpace);
      all = std::min(all, joined && word.starts_with('(') ? ConditionHolds(word)
                                                          : Holds::kSometimes);
    }
    any = std::max(any, all);
  }
  return any;
}

// The hash of a type, or of a class or id under its `sign`. No name gives 0.
uint64_t NameKey(char sign, std::string_view name, bool ignore_case) {
  if (name.empty()) return 0;
  uint64_t key = Mix(static_cast<uint8_t>(sign), 0);
  for (const char c : name) {  // FNV-1a, which is quick on a few letters.
    const auto byte =
        static_cast<uint8_t>(ignore_case ? absl::ascii_tolower(c) : c);
    key = (key ^ byte) * 0x100000001b3;
  }
  return Mix(key, 0);
}

uint64_t TypeKey(std::string_view type) { return NameKey('<', type, true); }

std::string_view TakeName(std::string_view* rest) {
  const std::string_view name(rest->begin(),
                              std::ranges::find_if_not(*rest, [](char c) {
                                return absl::ascii_isalnum(c) || c == '-' ||
                                       c == '_' || (c & 0x80) != 0;
                              }));
  const std::string_view start = name.substr(name.starts_with('-') ? 1 : 0);
  if (start.empty() || absl::ascii_isdigit(start[0])) return {};
  rest->remove_prefix(name.size());
  return name;
}

struct Selector {
  uint64_t key = 0;  // Of the elements that it matches, or might.
  uint64_t rank = 0;
  bool simple = false;
};

Selector ParseSelector(std::string_view text, bool quirks) {
  if (text.find('\\') != std::string_view::npos) return {};
  std::string buffer;
  text = PlainCss(text, &buffer);
  if (IsWord(text, ":root")) return {TypeKey("html"), kClassRank, true};
  // The last part of a selector names the element.
  std::string_view last;
  for (std::string_view rest = text; !rest.empty();) {
    last = TakeCssItem(&rest, kCombinators);
  }
  const bool alone = !text.empty() && last.size() == text.size();
  Selector selector;
  if (last.starts_with('*')) {
    last.remove_prefix(1);
  } else if (const std::string_view type = TakeName(&last); !type.empty()) {
    selector = {TypeKey(type), kTypeRank};
  }
  if (last.starts_with('|')) return {};  // That was a namespace.
  if (last.starts_with('.') || last.starts_with('#')) {
    const char sign = last.front();
    last.remove_prefix(1);
    const std::string_view name = TakeName(&last);
    if (name.empty()) return selector;
    selector.key += NameKey(sign, name, quirks);
    selector.rank += sign == '.' ? kClassRank : kIdRank;
  }
  selector.simple = alone && last.empty();
  return selector;
}

// Skips white space, comments and the HTML comment that old pages put round a
// style sheet.
void SkipFiller(std::string_view* css) {
  while (true) {
    *css = Trim(*css);
    size_t size = 0;
    if (css->starts_with("/*")) {
      size = std::min(css->find("*/", 2), css->size() - 2) + 2;
    } else if (css->starts_with("<!--") || css->starts_with("-->")) {
      size = css->front() == '<' ? 4 : 3;
    } else {
      return;
    }
    css->remove_prefix(size);
  }
}

// Rewrites declarations that may or may not hold, so that they hide nothing.
// If the rule `applies` in any client that reads it, its line breaks stay.
void PutInDoubt(bool applies, std::vector<Declaration>* declarations) {
  Style style;
  for (auto [property, value, rank] : *declarations) {
    const bool hides =
        value.type == Value::kNone || property == Property::kHides;
    if (hides ||
        (value.type == Value::kNumber && value.number < kMinFontPixels)) {
      style.Add(applies ? Property::kHides : Property::kMayHide);
    }
    if (hides) continue;
    if (property == Property::kClips && !applies)
      property = Property::kUnjudged;
    if (property == Property::kDisplay) {
      if (!applies) value = {Value::kUnknown};
    } else if (property < Property::kDirection) {
      value = {Value::kUnknown};
      style.Add(Property::kUnjudged);
    }
    style.Add(property, value, rank);
  }
  declarations->clear();
  style.AppendTo(declarations);
}

}  // namespace

void StyleSheet::Add(std::string_view css, std::string_view media, bool quirks,
                     bool in_body) {
  quirks_ = quirks;
  in_body_ = in_body;
  const Holds holds = MediaHold(media);
  if (holds != Holds::kNever) AddRules(css, holds == Holds::kAlways, 0);
}

void StyleSheet::AddRules(std::string_view css, bool sure, int depth) {
  overflowed_ |= depth > kMaxRuleDepth;
  while (SkipFiller(&css), !css.empty() && !overflowed_) {
    // Within a rule, declarations and further rules stand side by side.
    const bool at_rule = css.starts_with('@');
    const std::string_view prelude =
        TakeCss(&css, at_rule || !sure ? kPreludeEnd : kBlockStart);
    if (css.empty()) return;
    const bool has_block = css.front() == '{';
    css.remove_prefix(1);
    if (!has_block) continue;
    const std::string_view block = TakeCssItem(&css, kBlockEnd);
    if (!at_rule) {
      AddRule(prelude, block, sure, depth);
    } else if (constexpr std::string_view kMedia = "@media";
               StartsWithIgnoreCase(prelude, kMedia)) {
      const Holds holds = MediaHold(prelude.substr(kMedia.size()));
      if (holds == Holds::kNever) continue;
      AddRules(block, sure && holds == Holds::kAlways, depth + 1);
    } else if (prelude.find("keyframes") == std::string_view::npos) {
      AddRules(block, /*sure=*/false, depth + 1);
    }
  }
}

void StyleSheet::AddRule(std::string_view selectors, std::string_view block,
                         bool sure, int depth) {
  if (block.find('{') != std::string_view::npos) {
    AddRules(block, /*sure=*/false, depth + 1);
    sure = false;
  }
  std::vector<Declaration> declarations;
  ParseDeclarations(block, quirks_, &declarations);
  if (declarations.empty()) return;

  // One selector that a client rejects voids the whole rule.
  sure &= !Trim(selectors).ends_with(',');
  std::vector<Selector> parsed;
  while (!selectors.empty()) {
    overflowed_ |= ++selectors_ > kMaxSelectors;
    if (overflowed_) return;
    parsed.push_back(
        ParseSelector(TakeCssItem(&selectors, kCssComma), quirks_));
    sure &= parsed.back().simple;
  }
  if (!sure || in_body_) PutInDoubt(/*applies=*/sure, &declarations);
  sure &= !in_body_;
  for (const Selector& selector : parsed) {
    maybe_keys_.set(selector.key >> kKeyShift);
    std::vector<Declaration>& winners = rules_[selector.key];
    Style style;
    style.Add(winners, 0);
    style.Add(declarations,
              (sure ? selector.rank : kDoubtfulRank) + selectors_);
    winners.clear();
    style.AppendTo(&winners);
  }
}

size_t StyleSheet::Apply(std::string_view type, std::string_view classes,
                         std::string_view id, size_t limit,
                         Style* style) const {
  size_t count = 0;
  const uint64_t type_key = TypeKey(type);
  const auto apply = [&](uint64_t name_key) {
    for (const uint64_t key : {name_key, type_key + name_key}) {
      if (!maybe_keys_[key >> kKeyShift]) continue;
      const auto found = rules_.find(key);
      if (found == rules_.end()) continue;
      style->Add(found->second, 0);
      count += found->second.size();
    }
  };
  apply(0);
  if (!id.empty()) apply(NameKey('#', id, quirks_));
  while (!classes.empty() && count <= limit) {
    const std::string_view name(classes.begin(),
                                std::ranges::find_if(classes, IsHtmlSpace));
    classes.remove_prefix(std::min(name.size() + 1, classes.size()));
    if (!name.empty()) apply(NameKey('.', name, quirks_));
  }
  return count;
}

}  // namespace tamis
