#ifndef TAMIS_MAIL_MESSAGE_PARSER_H_
#define TAMIS_MAIL_MESSAGE_PARSER_H_

#include <string>
#include <string_view>
#include <vector>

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

  // The bodies that different clients may show for the last message: none for
  // most mail, and otherwise two to six. The body in its fields has the words
  // of them all, but for text that every client seems to hide.
  const std::vector<std::string>& readings() const { return readings_; }

 private:
  std::vector<std::string> readings_;
  std::string unix_message_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_MESSAGE_PARSER_H_
