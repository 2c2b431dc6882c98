// The MIME structure of a message, read in place.

#ifndef TAMIS_MAIL_MIME_H_
#define TAMIS_MAIL_MIME_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tamis {

// A message or one of its parts. The views lie in the message.
struct MimePart {
  // Lower-case, as in "text/plain". A multipart whose boundary never comes is
  // plain text, which is how mail clients show it.
  std::string type;
  // The values of the Content-Type, -Disposition, -Transfer-Encoding and -ID
  // headers.
  std::string_view type_header, disposition, encoding, id;
  std::string_view content;  // Still encoded. A multipart has none of its own.
  size_t depth = 0;          // How many multiparts hold it.

  bool IsMultipart() const { return type.starts_with("multipart/"); }
  bool IsMessage() const {
    return type == "message/rfc822" || type == "message/global";
  }

  // In UTF-8, or empty. `charset` is as for DecodeHeader().
  std::string FileName(std::string_view charset = {}) const;
};

// Lists the parts of a message, each multipart before those that it holds. An
// enclosed message is one part. It takes a single pass, however deep they are
// nested, and any bytes make a message.
class MimeReader {
 public:
  explicit MimeReader(std::string_view message);

  std::optional<MimePart> Next();

 private:
  struct Multipart {
    std::string boundary;
    bool digest;
  };

  // A line that starts a part of the multipart at `depth`, or closes it.
  struct Delimiter {
    size_t depth;
    bool closes;
  };

  void ReadHeaders(MimePart* part);
  std::optional<Delimiter> AsDelimiter(std::string_view line) const;
  // Takes the text before the next delimiter, and that into next_.
  std::string_view TakeContent();
  void CloseDownTo(size_t depth);

  std::string_view rest_;
  bool started_ = false;
  std::optional<Delimiter> next_;
  std::vector<Multipart> open_;
  // The places in open_ of each boundary, which nested parts may repeat.
  absl::flat_hash_map<std::string, std::vector<size_t>> depths_;
};

// A parameter of a header such as Content-Type, or empty. A value that names
// its charset (RFC 2231) is given in UTF-8.
std::string MimeParameter(std::string_view header, std::string_view name);

// What such a header says before its parameters, in lower case.
std::string MimeValue(std::string_view header);

}  // namespace tamis

#endif  // TAMIS_MAIL_MIME_H_
