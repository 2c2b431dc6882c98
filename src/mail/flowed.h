#ifndef TAMIS_MAIL_FLOWED_H_
#define TAMIS_MAIL_FLOWED_H_

#include <string>
#include <string_view>

namespace tamis {

// Text that is "format=flowed; delsp=yes" (RFC 3676), with the words that it
// splits over two lines made whole. Other lines stay as they are.
std::string JoinFlowedWords(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_MAIL_FLOWED_H_
