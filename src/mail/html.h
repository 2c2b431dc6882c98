#ifndef TAMIS_MAIL_HTML_H_
#define TAMIS_MAIL_HTML_H_

#include <string_view>

#include "absl/status/status.h"
#include "text/field.h"

namespace tamis {

// Sloppy mail leaves hundreds of elements open; no real mail comes near these.
inline constexpr int kMaxHtmlDepth = 1000;
inline constexpr int kMaxHtmlAttributes = 500;

// Appends the text that a reader of UTF-8 `html` sees to `fields->body`, and
// adds its links and markup as features. Scripts, styles, comments and hidden
// text give no words. Fails only past a limit above.
absl::Status ReadHtml(std::string_view html, Fields* fields);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_H_
