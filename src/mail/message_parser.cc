#include "mail/message_parser.h"

#include <algorithm>

#include "mail/body_features.h"
#include "mail/header_features.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxKeptBufferBytes = size_t{1} << 20;

// Copies `text` to `*out` with LF for each line end. Where there is no line
// feed at all, carriage returns are the line ends.
void CopyWithLineFeeds(std::string_view text, std::string* out) {
  out->clear();
  if (text.find('\n') == std::string_view::npos) {
    out->assign(text);
    std::ranges::replace(*out, '\r', '\n');
    return;
  }
  out->reserve(text.size());
  while (!text.empty()) {
    const size_t size = text.size();
    std::string_view line = TakeUntil(&text, '\n');
    const bool ended = line.size() < size;
    while (line.ends_with('\r')) line.remove_suffix(1);
    out->append(line);
    if (ended) *out += '\n';
  }
}

}  // namespace

void MessageParser::Parse(std::string_view message, Fields* fields) {
  fields->Clear();
  if (message.find('\r') != std::string_view::npos) {
    CopyWithLineFeeds(message, &unix_message_);
    message = unix_message_;
  }
  BodyFacts body = ReadBody(message, fields);
  ReadHeaders(message, body.charset, fields);
  readings_ = std::move(body.readings);
  if (unix_message_.capacity() > kMaxKeptBufferBytes) {
    std::string().swap(unix_message_);
  }
}

}  // namespace tamis
