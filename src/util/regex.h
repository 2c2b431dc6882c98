#ifndef TAMIS_UTIL_REGEX_H_
#define TAMIS_UTIL_REGEX_H_

#include <re2/re2.h>

#include <string_view>

namespace tamis {

// Where RE2 is built on Abseil, it may not take a std::string_view.
inline re2::StringPiece ToRe2(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace tamis

#endif  // TAMIS_UTIL_REGEX_H_
