// The header block of a raw message, read in place.

#ifndef TAMIS_MAIL_HEADERS_H_
#define TAMIS_MAIL_HEADERS_H_

#include <array>
#include <optional>
#include <string_view>

namespace tamis {

struct Header {
  std::string_view name;
  std::string_view value;  // Trimmed, but still folded and encoded.
  std::string_view raw;    // All of its lines, with their ends.
};

// Walks over a message's top-level headers without copying them, so that a
// filter can pass the message on byte for byte.
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view message);

  // A byte-order mark and an mbox "From " line, where the message has them.
  std::string_view preamble() const { return preamble_; }

  // The next header. There is none at a blank or malformed line.
  std::optional<Header> Next();

  // The same, but it passes over malformed lines, as mail clients do, if a
  // standard header comes after them. Other such lines start the body.
  std::optional<Header> NextPastMalformed();

  // What follows the headers read so far, starting with the blank line.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view preamble_;
  std::string_view rest_;
  // The size of rest_ at the last standard header, once that has been sought.
  std::optional<size_t> last_standard_;
};

// The headers that most mail has, in lower case.
inline constexpr auto kStandardHeaders = std::to_array<std::string_view>(
    {"received",         "from",         "to",
     "subject",          "date",         "message-id",
     "content-type",     "mime-version", "content-transfer-encoding",
     "sender",           "reply-to",     "cc",
     "in-reply-to",      "references",   "list-id",
     "list-unsubscribe", "precedence",   "dkim-signature",
     "user-agent",       "x-mailer"});

// Whether `name` is one of those, in any case.
bool IsStandardHeader(std::string_view name);

// The name of the header that `line` starts, or empty if it starts none.
std::string_view HeaderName(std::string_view line);

// The value of the first header of that name, or empty.
std::string_view FindHeader(std::string_view message, std::string_view name);

// Whether a lower-case name is that of a spam filter's verdict header.
bool IsFilterHeader(std::string_view name);

// Whether a lower-case name is that of a header which delivery or a mail client
// adds or drops, so that a message has it at one time and not at another.
bool IsDeliveryHeader(std::string_view name);

}  // namespace tamis

#endif  // TAMIS_MAIL_HEADERS_H_
