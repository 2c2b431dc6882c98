// The ways in which mail carries bytes as lines of ASCII. All of these skip
// what they cannot decode, as mail clients do.

#ifndef TAMIS_MAIL_TRANSFER_ENCODING_H_
#define TAMIS_MAIL_TRANSFER_ENCODING_H_

#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// Undoes the Content-Transfer-Encoding that `encoding` names in lower case. The
// result is `content` itself or lies in `*buffer`.
std::string_view TransferDecode(std::string_view content,
                                std::string_view encoding, std::string* buffer);

void AppendFromBase64(std::string_view text, std::string* out);

// Appends `text`, in which `escape` and two hexadecimal digits stand for a
// byte, and `escape` at the end of a line joins it to the next.
void AppendUnescaped(std::string_view text, char escape, std::string* out);

// A uuencoded file within plain text.
struct UuencodedFile {
  std::string_view before;  // The text before its "begin" line.
  std::string_view name;
  std::string bytes;
};

// Takes the text up to the end of the first such file from `*rest`, if there is
// one.
std::optional<UuencodedFile> TakeUuencodedFile(std::string_view* rest);

}  // namespace tamis

#endif  // TAMIS_MAIL_TRANSFER_ENCODING_H_
