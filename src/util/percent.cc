#include "util/percent.h"

#include <charconv>
#include <cstdint>

namespace tamis {

std::string PercentDecode(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<uint8_t>(text[i]);
    if (byte == '%' && text.size() - i > 2) {
      const char* const digits = text.data() + i + 1;
      uint8_t escaped = 0;
      if (std::from_chars(digits, digits + 2, escaped, 16).ptr == digits + 2) {
        byte = escaped;
        i += 2;
      }
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace tamis
