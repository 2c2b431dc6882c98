// HTML as a mail client shows it.

#ifndef TAMIS_MAIL_HTML_PAGE_H_
#define TAMIS_MAIL_HTML_PAGE_H_

#include <string>
#include <string_view>

#include "mail/links.h"
#include "mail/readings.h"

namespace tamis {

// What the pages of one message have besides their words.
struct PageNotes {
  Links links;
  std::string markup;             // The first tags, as words.
  std::string hidden;             // The text that is left out.
  size_t hidden_bytes = 0;        // Of that, as it is written.
  bool doubtful_styling = false;  // Some clients hide text that is read.
  bool has_picture = false;
  bool misleading_link = false;  // Its text names another site than its target.
  bool flattened = false;        // Past a limit, all text counted as seen.
};

// Appends the text that a reader of UTF-8 `html` sees to `*text`, and adds to
// `*doubts` about it and to `*notes`. Any bytes are a page, and take linear
// time.
void ReadHtml(std::string_view html, std::string* text, Doubts* doubts,
              PageNotes* notes);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_PAGE_H_
