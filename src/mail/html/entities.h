// HTML's character references, such as "&eacute;" and "&#233;".

#ifndef TAMIS_MAIL_HTML_ENTITIES_H_
#define TAMIS_MAIL_HTML_ENTITIES_H_

#include <string>
#include <string_view>

namespace tamis {

// Appends the text between tags, with its references resolved.
void AppendHtmlText(std::string_view text, std::string* out);

// An attribute's value with its references resolved. The result is `value`
// itself or lies in `*buffer`.
std::string_view AttributeText(std::string_view value, std::string* buffer);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_ENTITIES_H_
