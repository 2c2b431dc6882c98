// The character encodings of mail.

#ifndef TAMIS_MAIL_CHARSETS_H_
#define TAMIS_MAIL_CHARSETS_H_

#include <string>
#include <string_view>

namespace tamis {

// Chooses the charsets of the texts of one message or header.
class CharsetChooser {
 public:
  // The `declared` one, unless `bytes` are not UTF-8 and it is empty, ASCII or
  // unknown to mail clients. Then it is what ICU's detector makes of them. That
  // is slow, so its first answer holds for all later texts.
  std::string_view ForText(std::string_view bytes, std::string_view declared);

  // The same for a page, which may also declare its charset in a <meta>.
  std::string ForPage(std::string_view html, std::string_view declared);

 private:
  std::string_view detected_;
};

// Text as UTF-8, from the charset of its byte-order mark or else from the one
// that is chosen for it. The result lies in `bytes` or in `*buffer`.
std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer);

// A header's value as UTF-8, with its encoded words decoded. Raw bytes that are
// not UTF-8 are read in `raw_charset`, that of the body, if they can be.
// The result lies in `value` or in `*buffer`.
std::string_view DecodeHeader(std::string_view value, std::string* buffer,
                              std::string_view raw_charset = {});

}  // namespace tamis

#endif  // TAMIS_MAIL_CHARSETS_H_
