#ifndef TAMIS_MAIL_MESSAGE_PARSER_H_
#define TAMIS_MAIL_MESSAGE_PARSER_H_

#include <string>
#include <string_view>

#include "text/field.h"

namespace tamis {

// Turns raw messages into named text fields, as docs/messages.md describes.
// Buffers are reused from one message to the next. Not thread-safe.
class MessageParser {
 public:
  // Replaces `*fields`, in time and memory linear in the message's size. Any
  // bytes make a message: a limit that is reached
  // becomes a "limit" tag.
  void Parse(std::string_view message, Fields* fields);

 private:
  std::string unix_message_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_MESSAGE_PARSER_H_
