#include "mail/html/open_elements.h"

#include <algorithm>

#include "mail/html/tokenizer.h"
#include "text/reading_order.h"
#include "util/strings.h"

namespace tamis {
namespace {

// A step is a look at one open element, or at one byte again.
constexpr int64_t kStepsPerByte = 6;
constexpr int64_t kStepsPerPage = 4000;
constexpr int64_t kStepsPerLook = 30;

// Browsers put deeper elements beside each other.
constexpr size_t kBrowserDepth = 511;
// Of equal formatting elements, only so many are opened again.
constexpr int kMaxEqualFormatting = 3;

auto Is(Tag::Kind kind) {
  return [kind](const Element& element) { return element.tag->kind == kind; };
}

auto Has(uint32_t traits) {
  return [traits](const Element& element) { return element.tag->Has(traits); };
}

bool EndsForeign(const Element& element) {
  return element.tag->Has(Tag::kEndsForeign) ||
         (element.tag->kind == Tag::kFont &&
          (FindAttribute(element.attributes, "color") ||
           FindAttribute(element.attributes, "face") ||
           FindAttribute(element.attributes, "size")));
}

Element Implied(std::string_view name) { return {&FindTag(name), name}; }

}  // namespace

OpenElements::OpenElements(size_t page_bytes, Stylist* stylist)
    : stylist_(stylist),
      budget_(kStepsPerPage +
              kStepsPerByte * static_cast<int64_t>(page_bytes)) {
  stack_.reserve(32);
  stack_.push_back({Implied("body")});
}

Look OpenElements::Start(const Element& element,
                         const LookAttributes& attributes, bool self_closing) {
  const Tag& tag = *element.tag;
  if (!CheckLimits()) {
    if (tag.Has(Tag::kBlock)) line_end_ = 0;
    return Look().Child(tag, Style());
  }
  if (in_foreign() && EndsForeign(element)) {
    while (in_foreign()) PopThrough(stack_.size() - 1);
  }
  const bool inside_foreign = in_foreign();
  const bool ends_at_once =
      tag.Has(Tag::kVoid) || (tag.kind == Tag::kForm && InTableItself());
  if (!inside_foreign && !MakePlaceFor(element)) return {};
  const bool foreign =
      inside_foreign || tag.kind == Tag::kSvg || tag.kind == Tag::kMath;
  Push(element, attributes, foreign);
  const Look look = stack_.back().look;
  if (foreign ? self_closing : ends_at_once) PopThrough(stack_.size() - 1);
  return look;
}

void OpenElements::End(const Element& element) {
  const Tag& tag = *element.tag;
  if (!CheckLimits()) {
    if (tag.Has(Tag::kBlock)) line_end_ = 0;
    return;
  }
  if (stack_.back().foreign) {
    const auto is_html = [](const Open& open) { return !open.foreign; };
    const size_t place = FindNamed(element.name, is_html);
    if (stack_[place].foreign) return PopThrough(place);
  }
  if (tag.kind == Tag::kBreak ||
      (tag.kind == Tag::kParagraph &&
       (in_foreign() || FindInScope(Tag::kParagraph) == 0))) {
    if (!in_body_) return;
    Start({element.tag, element.name}, {}, false);  // These stand for elements.
    if (tag.kind == Tag::kBreak) return;
  }
  if (tag.kind == Tag::kTemplate) {
    PopThrough(Find(Is(Tag::kTemplate), Has(0)));
  } else if (tag.kind == Tag::kTable || tag.Has(Tag::kTablePart)) {
    PopThrough(FindNamed(element.name, [](const Element& open) {
      return open.tag->kind == Tag::kTable || open.tag->kind == Tag::kTemplate;
    }));
  } else if (tag.kind == Tag::kForm) {
    EndForm();
  } else if (tag.kind == Tag::kHeading || tag.kind == Tag::kParagraph ||
             tag.kind == Tag::kItem) {
    PopThrough(FindInScope(tag.kind));
  } else if (tag.Has(Tag::kSpecial) && !tag.Has(Tag::kInHead)) {
    PopThrough(FindNamed(element.name, Has(Tag::kScope)));
  } else if (!tag.Has(Tag::kFormatting) || !EndFormatting(tag)) {
    PopThrough(FindNamed(element.name, Has(Tag::kSpecial)));
  }
}

const Look& OpenElements::TextLook(bool only_spaces) {
  if (CheckLimits() && !in_foreign() &&
      !(only_spaces && (!in_body_ || InTableItself()))) {
    StartBody();
    ReopenFormatting();
    return ParentLook(/*is_table_part=*/false);
  }
  return stack_.back().look;
}

template <typename Wanted, typename Stops>
size_t OpenElements::Find(Wanted wanted, Stops stops) {
  for (size_t place = stack_.size() - 1; place > 0; --place, --budget_) {
    if (wanted(stack_[place])) return place;
    if (stops(stack_[place])) break;
  }
  return 0;
}

template <typename Stops>
size_t OpenElements::FindNamed(std::string_view name, Stops stops) {
  return Find(
      [&](const Element& open) {
        if (open.name.size() != name.size()) return false;
        budget_ -= static_cast<int64_t>(name.size());
        return open.name == name || EqualsIgnoreCase(open.name, name);
      },
      stops);
}

size_t OpenElements::FindInScope(Tag::Kind kind) {
  if (kind == Tag::kParagraph && paragraphs_ == 0) return 0;
  return Find(Is(kind), [kind](const Open& open) {
    return open.tag->Has(open.foreign ? Tag::kHoldsHtml : Tag::kScope) ||
           (kind == Tag::kParagraph && open.tag->kind == Tag::kButton) ||
           (kind == Tag::kItem && open.tag->kind == Tag::kList);
  });
}

size_t OpenElements::FindTable() {
  return Find(Is(Tag::kTable), Is(Tag::kTemplate));
}

// Whether the place at hand is in a table, but in none of its cells.
bool OpenElements::InTableItself() const {
  const Tag::Kind kind = stack_.back().tag->kind;
  return kind == Tag::kTable || kind == Tag::kRowGroup || kind == Tag::kRow;
}

const Look& OpenElements::ParentLook(bool is_table_part) {
  // What has no place in a table goes before it.
  if (!is_table_part && InTableItself()) {
    if (const size_t table = FindTable()) return stack_[table - 1].look;
  }
  return stack_.back().look;
}

void OpenElements::EndLine(const Open& open) {
  const Look& look = open.look;
  int doubts = look.may_be_hidden() ? look.doubts() : 0;
  // A picture may be too small to part the letters on its sides.
  if (open.tag->kind == Tag::kImage) doubts = look.doubts() + 1;
  line_end_ = std::min(line_end_.value_or(doubts), doubts);
}

// Returns false if the page is flat.
bool OpenElements::CheckLimits() {
  if (!flat_ &&
      (budget_ < 0 || stack_.size() > kMaxDepth || stylist_->overflowed())) {
    flat_ = in_body_ = true;
    stack_.assign(1, {Implied("body")});
    templates_ = 0;
  }
  return !flat_;
}

void OpenElements::StartBody() {
  if (in_body_ || in_template()) return;
  in_body_ = true;
  stack_.front().look = stylist_->BodyLook();
  line_end_ = 0;
}

// Ends and starts what a start tag in HTML implies. Returns false if the tag
// opens no element.
bool OpenElements::MakePlaceFor(const Element& element) {
  const Tag& tag = *element.tag;
  if (tag.kind == Tag::kHtml || tag.kind == Tag::kPageBody) {
    if (!in_template()) stylist_->AddRootAttributes(element);
    if (tag.kind == Tag::kPageBody) StartBody();
    return false;
  }
  if (tag.kind == Tag::kIgnored) return false;
  if (tag.Has(Tag::kTablePart)) return StartTablePart(element);
  if (tag.Has(Tag::kInHead)) {
    // A <noscript> in the head would end where the body starts.
    return in_body_ || !tag.Has(Tag::kSpecial) || tag.kind == Tag::kTemplate;
  }
  StartBody();
  if (tag.kind == Tag::kForm && !in_template() &&
      std::exchange(in_form_, true)) {
    return false;
  }
  if (tag.kind == Tag::kSelect && FindInScope(Tag::kSelect) > 0) {
    PopThrough(FindInScope(Tag::kSelect));
    return false;
  }
  EndImplied(tag);
  if (!tag.Has(Tag::kEndsParagraph) && tag.kind != Tag::kTable) {
    ReopenFormatting();
  }
  if (tag.Has(Tag::kFormatting)) AddFormatting(element);
  return true;
}

// Ends the elements that cannot hold one with this tag.
void OpenElements::EndImplied(const Tag& tag) {
  switch (tag.kind) {
    case Tag::kItem:
    case Tag::kDefinition:
      PopThrough(Find(Is(tag.kind), [](const Element& open) {
        return open.tag->Has(Tag::kSpecial) && !open.tag->Has(Tag::kItemPasses);
      }));
      break;
    case Tag::kTable:
      PopThrough(Find(Is(Tag::kTable), Has(Tag::kMarker)));
      if (!stylist_->quirks()) PopThrough(FindInScope(Tag::kParagraph));
      break;
    case Tag::kButton:
      PopThrough(FindInScope(Tag::kButton));
      break;
    case Tag::kInput:
      PopThrough(FindInScope(Tag::kSelect));
      break;
    case Tag::kOption:
      while (stack_.back().tag->Has(Tag::kImpliedEnd))
        PopThrough(stack_.size() - 1);
      break;
    case Tag::kAnchor:
    case Tag::kNobr:
      EndFormatting(tag);
      break;
    default:
      break;
  }
  if (tag.Has(Tag::kEndsParagraph)) PopThrough(FindInScope(Tag::kParagraph));
  if (tag.kind == Tag::kHeading && stack_.back().tag->kind == Tag::kHeading) {
    PopThrough(stack_.size() - 1);
  }
}

// Ends and starts what it takes for the part to have its place in a table.
// Returns false if it opens no element.
bool OpenElements::StartTablePart(const Element& element) {
  const size_t table = FindTable();
  if (table == 0) return false;
  const Tag::Kind kind = element.tag->kind;
  size_t parent = table;
  const auto enter = [&](Tag::Kind holder, std::string_view name) {
    if (++parent < stack_.size() && stack_[parent].tag->kind == holder) return;
    PopThrough(parent);
    Push(Implied(name), {});
  };
  if (kind == Tag::kRow || kind == Tag::kCell) enter(Tag::kRowGroup, "tbody");
  if (kind == Tag::kCell) enter(Tag::kRow, "tr");
  PopThrough(parent + 1);
  if (kind != Tag::kColumn) return true;
  stack_[table].look.ForgetBackground();  // A column may paint its cells.
  return false;
}

void OpenElements::Push(const Element& element,
                        const LookAttributes& attributes, bool foreign) {
  const Tag& tag = *element.tag;
  // Of a name in SVG, only what it means there counts.
  const bool plain = foreign && !tag.Has(Tag::kHoldsHtml | Tag::kUnseen) &&
                     tag.kind != Tag::kSvg;
  Open open = {plain || (foreign && tag.kind == Tag::kTemplate)
                   ? Element{&FindTag(""), element.name, element.attributes}
                   : element};
  open.foreign = foreign;
  const Look& parent = stack_.size() > kBrowserDepth + 1
                           ? stack_[kBrowserDepth].look
                           : ParentLook(tag.Has(Tag::kTablePart));
  open.look = stylist_->LookOf(open, attributes, parent, &budget_);
  if (open.look.breaks()) EndLine(open);
  if (open.look.overrides()) {
    controls_ += open.look.reversed() ? kStartRightToLeft : kStartLeftToRight;
  }
  if (open.tag->Has(Tag::kMarker)) formatting_.push_back({});
  paragraphs_ += open.tag->kind == Tag::kParagraph ? 1 : 0;
  templates_ += open.tag->kind == Tag::kTemplate ? 1 : 0;
  stack_.push_back(open);
}

// Ends the element at `place` and all within it. Does nothing for place 0.
void OpenElements::PopThrough(size_t place) {
  for (; place > 0 && stack_.size() > place; stack_.pop_back()) {
    const Open& open = stack_.back();
    if (open.look.breaks()) EndLine(open);
    if (open.look.overrides()) controls_ += kEndDirection;
    paragraphs_ -= open.tag->kind == Tag::kParagraph ? 1 : 0;
    templates_ -= open.tag->kind == Tag::kTemplate ? 1 : 0;
    if (open.tag->Has(Tag::kMarker)) {
      while (formatting_.back().tag != nullptr) formatting_.pop_back();
      formatting_.pop_back();
    } else if (open.tag->Has(Tag::kFormatting)) {
      for (auto entry = formatting_.rbegin();
           entry != formatting_.rend() && entry->tag != nullptr &&
           budget_-- > 0;
           ++entry) {
        if (entry->id() != open.id()) continue;
        entry->open = false;
        break;
      }
    }
  }
}

// The end tag takes a form from among the open elements, and leaves the others.
void OpenElements::EndForm() {
  const size_t place =
      std::exchange(in_form_, false) ? FindInScope(Tag::kForm) : 0;
  if (place == 0) return;
  while (stack_.back().tag->Has(Tag::kImpliedEnd))
    PopThrough(stack_.size() - 1);
  if (place + 1 == stack_.size()) return PopThrough(place);
  stack_.erase(stack_.begin() + static_cast<ptrdiff_t>(place));
}

LookAttributes OpenElements::ReadAgain(const Element& element) {
  std::string_view rest = element.attributes;
  budget_ -=
      kStepsPerLook + static_cast<int64_t>(element.name.size() + rest.size());
  LookAttributes attributes;
  attributes.Take(&rest);
  return attributes;
}

void OpenElements::AddFormatting(const Element& element) {
  int equals = 0;
  for (size_t i = formatting_.size();
       i-- > 0 && formatting_[i].tag != nullptr;) {
    const Formatting& entry = formatting_[i];
    --budget_;
    if (entry.tag != element.tag ||
        entry.attributes.size() != element.attributes.size()) {
      continue;
    }
    budget_ -= static_cast<int64_t>(element.attributes.size() / 16);
    if (entry.attributes == element.attributes &&
        ++equals == kMaxEqualFormatting) {
      formatting_.erase(formatting_.begin() + static_cast<ptrdiff_t>(i));
      break;
    }
  }
  formatting_.push_back({element});
}

// "Reconstruct the active formatting elements."
void OpenElements::ReopenFormatting() {
  size_t first = formatting_.size();
  while (first > 0 && !formatting_[first - 1].open) --first;
  for (size_t i = first; i < formatting_.size(); ++i) {
    formatting_[i].open = true;
    Push(formatting_[i], ReadAgain(formatting_[i]));
  }
}

// The "adoption agency algorithm", for its effect on the open elements. Returns
// false if there is no such formatting to end.
bool OpenElements::EndFormatting(const Tag& tag) {
  auto entry = formatting_.rbegin();
  for (; entry != formatting_.rend() && entry->tag != &tag;
       ++entry, --budget_) {
    if (entry->tag == nullptr) return false;
  }
  if (entry == formatting_.rend()) return false;
  const char* const id = entry->id();
  size_t place = 0;
  if (entry->open) {
    place = Find([id](const Element& open) { return open.id() == id; },
                 Has(Tag::kScope));
    if (place == 0) return true;
  }
  formatting_.erase(std::next(entry).base());
  if (place == 0) return true;
  const size_t block = Find(Has(Tag::kSpecial), [id](const Element& open) {
    return open.id() == id;
  });
  if (block == 0) {
    PopThrough(place);
    return true;
  }

  // Blocks that started within it stay open, and move out of it.
  PopThrough(block + 1);
  const std::vector<Open> inner(
      stack_.begin() + static_cast<ptrdiff_t>(place) + 1, stack_.end());
  stack_.resize(place);
  for (Open open : inner) {
    const LookAttributes attributes = ReadAgain(open);
    if (!open.tag->Has(Tag::kFormatting)) stylist_->Distrust(open);
    if (!open.tag->Has(Tag::kFormatting | Tag::kSpecial)) continue;
    open.look = stylist_->LookOf(open, attributes, ParentLook(false), &budget_);
    stack_.push_back(open);
  }
  return true;
}

}  // namespace tamis
