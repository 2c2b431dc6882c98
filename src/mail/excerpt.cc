#include "mail/excerpt.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cstdint>
#include <utility>

#include "util/strings.h"

namespace tamis {

std::string WithoutFiller(std::string_view text) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string kept;
  // What the current run of filler has had.
  bool space = false;
  bool invisible = false;
  for (size_t next = 0; next < text.size();) {
    const size_t start = next;
    UChar32 c = 0;
    U8_NEXT_UNSAFE(bytes, next, c);
    if (c <= ' ' || (c > '~' && u_isUWhiteSpace(c) != 0)) {
      if (std::exchange(space, true)) continue;
    } else if (c > '~' && u_hasBinaryProperty(
                              c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0) {
      if (std::exchange(invisible, true)) continue;
    } else {
      space = invisible = false;
    }
    kept.append(text, start, next - start);
  }
  return kept;
}

std::string BothEnds(std::string_view text, size_t limit) {
  const size_t tail = Utf8Prefix(text, text.size() - limit / 2).size();
  return std::string(Utf8Prefix(text, limit / 2))
      .append("\n")
      .append(text.substr(tail));
}

}  // namespace tamis
