// Any UTF-8 is a page, whose text is valid UTF-8 and is appended to what was
// there. The input picks from pieces of markup, so that tags and styles that
// mean something soon meet each other.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "mail/html/page.h"
#include "util/strings.h"

namespace tamis {
namespace {

// clang-format off
constexpr auto kPieces = std::to_array<std::string_view>({
    "<a href=http://a.b>", "</a>", "<b>", "</b>", "<font color=", "</font>",
    "<nobr>", "<p>", "</p>", "<div", "</div>", "<span", "</span>", "<li>", "<dd>",
    "<h1>", "<table>", "</table>", "<tr>", "<td", "</td>", "<caption>", "<col>",
    "<form>", "</form>", "<button>", "<select>", "<option>", "<input>", "<br>",
    "<object>", "<template>", "</template>", "<svg>", "</svg>", "<math>", "<mi>",
    "<text>", "<![CDATA[", "<title>", "</title>", "<script>", "</script>",
    "<style>", "</style>", "<textarea>", "<body", "<!doctype html>", "<!--", "-->",
    " style='", "'>", " class=a", " hidden>", "@media ", "(min-width:", ".a{",
    "display:none;", "color:", "background:", "rgb(", "hsl(", "font-size:", "font:",
    "margin:", "position:absolute;left:", "text-indent:", "clip:rect(",
    "overflow:hidden;height:", "transform:scale(", "opacity:", "-9999px", "1e38em",
    "<bdo dir=rtl>", "</bdo>", "color-scheme:dark;", "!important",
    "/*", "url(", "&amp", "&#x", "é"});
// clang-format on

void Check(std::string_view html) {
  std::string text = "before\n";
  PageNotes notes;
  Doubts doubts;
  ReadHtml(html, &text, &doubts, &notes);
  for (const std::string& reading : ReadingsOf(text, doubts)) {
    if (!reading.starts_with("before\n") || !IsUtf8(reading)) std::abort();
  }
  if (!IsUtf8(WithoutHidden(text, doubts).value_or(""))) std::abort();
  if (!text.starts_with("before\n") || !IsUtf8(text) || !IsUtf8(notes.markup)) {
    std::abort();
  }
}

}  // namespace
}  // namespace tamis

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string html;
  for (size_t i = 0; i < size; ++i) {
    if (data[i] < 0x80) {
      html += static_cast<char>(data[i]);
    } else {
      html += tamis::kPieces[data[i] % tamis::kPieces.size()];
    }
  }
  tamis::Check(html);
  return 0;
}
