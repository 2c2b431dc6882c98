#ifndef TAMIS_MAIL_MESSAGE_PARSER_H_
#define TAMIS_MAIL_MESSAGE_PARSER_H_

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "text/field.h"

namespace tamis {

inline constexpr int kMaxMimeDepth = 100;
inline constexpr int kMaxMimeParts = 5000;

// Turns raw messages into named text fields. Reusing one parser is much faster
// than making one for each message. Not thread-safe.
class MessageParser {
 public:
  MessageParser();
  ~MessageParser();

  // Replaces `*fields`. Any bytes make a message, however malformed; the only
  // failure is passing a limit on nesting or parts.
  absl::Status Parse(std::string_view message, Fields* fields);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_MESSAGE_PARSER_H_
