#ifndef TAMIS_MAIL_LINKS_H_
#define TAMIS_MAIL_LINKS_H_

#include <string>
#include <string_view>

#include "text/field.h"

namespace tamis {

// The lower-case host of the URL that `text` starts with, or empty.
std::string UrlHost(std::string_view text);

// The lower-case host of the first address in a header's value, or empty.
std::string AddressHost(std::string_view value);

// The last two labels of `host`, or three under the likes of "co.uk".
std::string_view Domain(std::string_view host);

// Adds the features of a link to `host`.
void AddLink(std::string_view host, Fields* fields);

// Adds the links that are written out in plain `text`.
void AddLinksInText(std::string_view text, Fields* fields);

}  // namespace tamis

#endif  // TAMIS_MAIL_LINKS_H_
