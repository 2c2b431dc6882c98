#ifndef TAMIS_MAIL_EXCERPT_H_
#define TAMIS_MAIL_EXCERPT_H_

#include <string>
#include <string_view>

namespace tamis {

// UTF-8 `text` with each run of white space and invisible characters cut short,
// so that they cannot use up a limit on its size. The words stay as they are.
std::string WithoutFiller(std::string_view text);

// The two ends of UTF-8 `text`, in about `limit` bytes.
// REQUIRES: text.size() > limit
std::string BothEnds(std::string_view text, size_t limit);

}  // namespace tamis

#endif  // TAMIS_MAIL_EXCERPT_H_
