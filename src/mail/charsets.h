// The character encodings of mail.

#ifndef TAMIS_MAIL_CHARSETS_H_
#define TAMIS_MAIL_CHARSETS_H_

#include <string>
#include <string_view>

namespace tamis {

// Text in the declared `charset` as UTF-8. Without a charset that mail clients
// know, it is UTF-8 if it can be, and otherwise Windows-1252. The result lies
// in `bytes` or in `*buffer`.
std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer);

// A header's value as UTF-8, with its encoded words decoded. The result lies in
// `value` or in `*buffer`.
std::string_view DecodeHeader(std::string_view value, std::string* buffer);

}  // namespace tamis

#endif  // TAMIS_MAIL_CHARSETS_H_
