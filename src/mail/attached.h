#ifndef TAMIS_MAIL_ATTACHED_H_
#define TAMIS_MAIL_ATTACHED_H_

#include <string>
#include <string_view>
#include <vector>

namespace tamis {

// The messages that `message` encloses or has as attachments named *.eml, in
// order and as raw bytes. Those that they enclose in turn stay inside them.
std::vector<std::string> AttachedMessages(std::string_view message);

}  // namespace tamis

#endif  // TAMIS_MAIL_ATTACHED_H_
