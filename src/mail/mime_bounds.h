#ifndef TAMIS_MAIL_MIME_BOUNDS_H_
#define TAMIS_MAIL_MIME_BOUNDS_H_

#include <string>
#include <string_view>

namespace tamis {

// GMime builds an object for each part, header, parameter and address, and
// recurses on nested address groups, all without limit. This appends as much of
// a message's `body` as is safe to give it, which for real mail is all of it.
// REQUIRES: lines end with LF.
void AppendBoundedBody(std::string_view body, std::string* out);

}  // namespace tamis

#endif  // TAMIS_MAIL_MIME_BOUNDS_H_
