// Writing a verdict into a message.

#ifndef TAMIS_MAIL_MARKING_H_
#define TAMIS_MAIL_MARKING_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tamis {

// Names and values, each one line of printable ASCII.
using HeaderList = std::vector<std::pair<std::string, std::string>>;

// Whether a header could pass for one of ours, in any case, and so has to go.
bool IsVerdictHeader(std::string_view name);

struct MarkedMessage {
  std::string head;       // With the blank line, if the message has one.
  std::string_view body;  // The rest of the message, untouched.
};

// Puts `headers` first, after any mbox "From " line and with the message's own
// line ends, and drops the verdict headers that were there.
MarkedMessage Mark(std::string_view message, const HeaderList& headers);

}  // namespace tamis

#endif  // TAMIS_MAIL_MARKING_H_
