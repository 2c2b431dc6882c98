#include "mail/html/page.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "mail/html/entities.h"
#include "mail/html/open_elements.h"
#include "mail/html/stylist.h"
#include "mail/html/tokenizer.h"
#include "text/reading_order.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxMarkupBytes = 400;
constexpr int kMaxMarkupAttributes = 8;  // Of one tag.
constexpr size_t kMaxAttributeBytes = 80;

// A lone &nbsp; props up a cell, and hides nothing.
bool IsProp(std::string_view text) { return Trim(text) == "&nbsp;"; }

// Whether `html` may have text. This is far quicker than reading it.
bool MayHaveText(std::string_view html) {
  for (; !html.empty(); TakeUntil(&html, '>')) {
    const std::string_view text = Trim(TakeUntil(&html, '<'));
    if (!text.empty() && !IsProp(text)) return true;
    // Office keeps its settings in <xml>.
    for (const std::string_view end : {"</style>", "</xml>"}) {
      if (!html.starts_with(end.substr(2, end.size() - 3))) continue;
      const size_t at = html.find(end);
      if (at == std::string_view::npos) return true;
      html.remove_prefix(at);
    }
  }
  return false;
}

// One reading of a page, from start to end.
class PageReader {
 public:
  PageReader(std::string_view html, Stylist* stylist, std::string* text,
             Doubts* doubts, PageNotes* notes)
      : tokenizer_(html),
        open_(html.size(), stylist),
        stylist_(stylist),
        text_(text),
        doubts_(doubts),
        notes_(notes) {}

  void Read() {
    bool first = true;
    while (const auto token = tokenizer_.Next(open_.in_foreign())) {
      switch (token->type) {
        case HtmlToken::Type::kSpace:
          AddSpace(open_.TextLook(/*only_spaces=*/true));
          if (!notes_->hidden.empty() && notes_->hidden.back() != ' ')
            notes_->hidden += ' ';
          continue;
        case HtmlToken::Type::kText:
        case HtmlToken::Type::kCdata:
          AddText(token->text, open_.TextLook(/*only_spaces=*/false),
                  token->type == HtmlToken::Type::kText);
          break;
        case HtmlToken::Type::kStartTag:
          Start({&FindTag(token->name), token->name, token->text},
                token->self_closing);
          break;
        case HtmlToken::Type::kEndTag:
          End({&FindTag(token->name), token->name});
          break;
        case HtmlToken::Type::kDoctype:
          if (first) stylist_->SetDoctype(token->text);
          break;
        case HtmlToken::Type::kComment:
          AddComment(token->text);
          continue;
      }
      first = false;
    }
    doubts_->Set(text_->size(), 0);
    *text_ += '\n';
    notes_->flattened |= open_.flat();
  }

  // Whether text was left out for its colour.
  bool blanked() const { return blanked_; }

 private:
  void Start(const Element& element, bool self_closing) {
    const Tag& tag = *element.tag;
    const bool foreign = open_.in_foreign();
    const Look look =
        open_.Start(element, tokenizer_.attributes(), self_closing);
    // What is hidden must not speak for the message, nor use up a limit.
    const bool shows = look.box_shows() && !open_.in_template();
    if (shows || !open_.in_body()) AddMarkup(element);
    if (tag.kind == Tag::kAnchor) {
      EndLink();
      link_ = element.attributes;
    } else if (tag.kind == Tag::kImage && shows) {
      notes_->has_picture = true;
      ShowLink();
      notes_->links.Add(Host(element.attributes, "src"));
    } else if (tag.kind == Tag::kMeta) {
      stylist_->AddMeta(element);
    }
    if (!tag.Has(Tag::kRawText)) return;

    // In SVG such an element may hold tags after all.
    const std::string_view raw =
        foreign ? tokenizer_.PeekText() : tokenizer_.TakeRawText(element.name);
    if (tag.kind == Tag::kStyle && !open_.in_template()) {
      stylist_->AddSheet(element, raw, open_.in_body());
    }
    // A frame shows another page, and never its content.
    const bool frame = tag.Has(Tag::kUnseen) && !tag.Has(Tag::kInHead);
    if (!foreign && !frame && shows && open_.in_body()) {
      AddText(raw, look, tag.Has(Tag::kEscapable));
    }
  }

  void End(const Element& element) {
    if (element.tag->kind == Tag::kAnchor) EndLink();
    open_.End(element);
  }

  void AddSpace(const Look& look, int more_doubts = 0) {
    if (look.sight() != Look::Sight::kAbsent && !open_.in_template()) {
      AddControls(look);
      Separate(' ', look.doubts() + more_doubts);
    }
  }

  void AddText(std::string_view text, const Look& look, bool has_references) {
    if (open_.in_template()) return;
    if (look.sight() != Look::Sight::kSeen) return Hide(text, look);
    if (const std::optional<int> doubts = open_.TakeLineEnd()) {
      Separate('\n', *doubts);
      // An override ends with its line.
      open_.controls() = look.reversed() ? kStartRightToLeft : "";
    }
    AddControls(look);
    doubts_->Set(text_->size(), look.doubts());
    notes_->doubtful_styling |= look.may_be_hidden() && !IsProp(text);
    ShowLink();
    if (has_references) {
      AppendHtmlText(text, text_);
    } else {
      *text_ += text;
    }
  }

  // Outlook shows the page inside a comment like <!--[if mso]>...<![endif]-->.
  // That holds no finished comment, so this goes no deeper.
  void AddComment(std::string_view comment) {
    if (!StartsWithIgnoreCase(comment, "[if")) return;
    if (TakeUntil(&comment, '>').ends_with(" !mso]")) return;
    const std::string_view html = comment.substr(0, comment.rfind("<!["));
    if (!MayHaveText(html)) return;
    std::string text = "\n";
    Doubts doubts;
    PageNotes notes;  // Its links and tags would count in every reading.
    ReadHtml(html, &text, &doubts, &notes);
    // Letters without any tag may be part of a word.
    const bool bare = html.find('<') == std::string_view::npos;
    if (bare) text = text.substr(1, text.size() - 2);
    if (!Trim(text).empty()) AddText(text, Look::InOutlookOnly(), false);
  }

  void AddControls(const Look& look) {
    if (open_.controls().empty()) return;
    doubts_->Set(text_->size(),
                 look.doubts() + (look.override_in_doubt() ? 1 : 0));
    *text_ += std::exchange(open_.controls(), {});
  }

  void Hide(std::string_view text, const Look& look) {
    if (!IsProp(text)) {
      notes_->hidden_bytes += Trim(text).size();
      blanked_ |= look.sight() == Look::Sight::kBlank;
      notes_->hidden += text;
    }
    AddSpace(look, /*more_doubts=*/1);  // The gap may be too narrow to notice.
  }

  // Of spaces in a row, one is kept. It is as sure as the surest of them.
  void Separate(char space, int doubts) {
    if (text_->empty()) return;
    if (!IsHtmlSpace(text_->back())) {
      *text_ += space;
    } else {
      if (space == '\n') text_->back() = space;
      doubts = std::min(doubts, doubts_->last());
    }
    doubts_->Set(text_->size() - 1, doubts);
  }

  std::string Host(std::string_view attributes, std::string_view name) {
    if (notes_->links.full()) return {};
    return UrlHost(
        AttributeText(FindAttribute(attributes, name).value_or(""), &buffer_));
  }

  // A link counts from when something shows that can be clicked.
  void ShowLink() {
    if (link_.empty()) return;
    link_host_ = Host(std::exchange(link_, {}), "href");
    link_start_ = text_->size();
    notes_->links.Add(link_host_);
  }

  void EndLink() {
    link_ = {};
    if (link_host_.empty()) return;
    const std::string_view text = *text_;
    const std::string shown = HostInText(text.substr(link_start_));
    notes_->misleading_link =
        notes_->misleading_link ||
        (!shown.empty() && Domain(shown) != Domain(link_host_));
    link_host_.clear();
  }

  void AddMarkup(const Element& element) {
    std::string& markup = notes_->markup;
    const auto add = [&markup](std::string_view text) {
      markup.append(Utf8Prefix(text, kMaxAttributeBytes)) += ' ';
    };
    if (markup.size() < kMaxMarkupBytes) add(element.name);
    std::string_view rest = element.attributes;
    for (int i = 0; i < kMaxMarkupAttributes && markup.size() < kMaxMarkupBytes;
         ++i) {
      const std::optional<HtmlAttribute> attribute = TakeAttribute(&rest);
      if (!attribute) break;
      add(attribute->name);
      add(AttributeText(attribute->value, &buffer_));
    }
  }

  HtmlTokenizer tokenizer_;
  OpenElements open_;
  Stylist* const stylist_;
  std::string* const text_;
  Doubts* const doubts_;
  PageNotes* const notes_;
  std::string buffer_;
  bool blanked_ = false;
  std::string_view link_;  // The attributes of an <a> that shows nothing yet.
  std::string link_host_;  // Of one that shows the text from link_start_.
  size_t link_start_ = 0;
};

}  // namespace

void ReadHtml(std::string_view html, std::string* text, Doubts* doubts,
              PageNotes* notes) {
  const size_t start = text->size();
  // All pages of a message add to this, so it must not be copied for each.
  std::string hidden = std::exchange(notes->hidden, {});
  PageNotes before = *notes;
  Stylist stylist;
  PageReader reader(html, &stylist, text, doubts, notes);
  reader.Read();
  if (stylist.changed() || (stylist.overlaps() && reader.blanked())) {
    stylist.Freeze();
    text->resize(start);
    doubts->EraseFrom(start);
    *notes = std::move(before);
    PageReader(html, &stylist, text, doubts, notes).Read();
  }
  AppendHtmlText(notes->hidden, &hidden);
  notes->hidden = std::move(hidden);
}

}  // namespace tamis
