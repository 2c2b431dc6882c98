// The character encodings of mail.

#ifndef TAMIS_MAIL_DECODING_H_
#define TAMIS_MAIL_DECODING_H_

#include <string>
#include <string_view>

namespace tamis {

// Prepares GMime, once. Thread-safe.
void InitGmime();

// Text in the declared `charset` as UTF-8. The result is `bytes` itself or
// lies in `*buffer`.
std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer);

// A header's value as UTF-8, with its encoded words decoded. The result is
// `value` itself or lies in `*buffer`.
std::string_view DecodeHeader(std::string_view value, std::string* buffer);

}  // namespace tamis

#endif  // TAMIS_MAIL_DECODING_H_
