#ifndef TAMIS_MAIL_BODY_FEATURES_H_
#define TAMIS_MAIL_BODY_FEATURES_H_

#include <string>
#include <string_view>
#include <vector>

#include "text/field.h"

namespace tamis {

// Past this many MIME parts, each inline one counts as shown.
inline constexpr size_t kMaxMimeParts = 5000;
// A message that lies inside this many others is read as plain text.
inline constexpr int kMaxEnclosures = 8;
// Of more visible text than this, the two ends are read.
inline constexpr size_t kMaxBodyBytes = 2000000;

struct BodyFacts {
  std::string charset;                // That of the first text to have one.
  std::vector<std::string> readings;  // See MessageParser::readings().
};

// Reads what a mail client shows of `message` into `fields->body`, and adds its
// links, markup and attachments to the body section.
// REQUIRES: lines end with LF.
BodyFacts ReadBody(std::string_view message, Fields* fields);

}  // namespace tamis

#endif  // TAMIS_MAIL_BODY_FEATURES_H_
