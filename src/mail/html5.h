#ifndef TAMIS_MAIL_HTML5_H_
#define TAMIS_MAIL_HTML5_H_

#include <string>
#include <string_view>

namespace tamis {

// Mail clients read HTML5, and libxml2 reads HTML 4. This respells the named
// characters and comments on which they differ, so that both see the same text.
// The result is `html` itself or lies in `*buffer`.
std::string_view AsHtml4(std::string_view html, std::string* buffer);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML5_H_
