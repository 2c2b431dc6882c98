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

// The names under which a verdict is written.
enum class HeaderStyle {
  kSpamAssassin,  // Mostly X-Spam-*, which existing mail rules look for.
  kOwn,           // X-Tamis-* alone.
};

struct VerdictHeaderNames {
  std::string_view flag, level, points, probability;
  std::string_view status = "X-Tamis-Status";
};

const VerdictHeaderNames& NamesIn(HeaderStyle style);

// Whether a header could pass for one of ours, in any case, and so has to go.
// Other filters' headers stay.
bool IsVerdictHeader(std::string_view name,
                     HeaderStyle style = HeaderStyle::kSpamAssassin);

struct MarkedMessage {
  std::string head;       // With the blank line, if the message has one.
  std::string_view body;  // The rest of the message, untouched.
};

// Puts `headers` first, after any mbox "From " line and with the message's own
// line ends, and drops the verdict headers that were there.
MarkedMessage Mark(std::string_view message, const HeaderList& headers,
                   HeaderStyle style = HeaderStyle::kSpamAssassin);

// The head of `message` without any X-Spam-* header, whoever wrote it.
std::string HeadWithoutSpamHeaders(std::string_view message);

}  // namespace tamis

#endif  // TAMIS_MAIL_MARKING_H_
