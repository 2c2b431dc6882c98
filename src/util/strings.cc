#include "util/strings.h"

#include <simdjson.h>

#include <algorithm>

namespace tamis {

std::vector<std::string> SplitList(std::string_view list) {
  std::vector<std::string> items;
  while (!list.empty()) {
    const std::string_view item = Trim(TakeUntil(&list, ','));
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

bool IsAscii(std::string_view text) {
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

bool IsUtf8(std::string_view text) {
  return IsAscii(text) || simdjson::validate_utf8(text.data(), text.size());
}

std::string_view Utf8Prefix(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;
  return text.substr(0, limit);
}

std::string OneLine(std::string_view text, size_t limit) {
  std::string line(Utf8Prefix(text, limit));
  std::replace_if(line.begin(), line.end(), absl::ascii_iscntrl, ' ');
  return IsUtf8(line) ? line : Printable(line, limit);
}

std::string Printable(std::string_view text, size_t limit) {
  std::string line(text.substr(0, limit));
  for (char& c : line) {
    if (!absl::ascii_isprint(static_cast<unsigned char>(c))) c = '?';
  }
  return line;
}

}  // namespace tamis
