#include "util/strings.h"

#include <simdjson.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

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
  constexpr size_t kWord = sizeof(uint64_t);
  uint64_t bits = 0;
  const auto add_word = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, kWord);
    bits |= word;
  };
  if (text.size() < kWord) {
    for (const char c : text) bits |= static_cast<unsigned char>(c);
  } else {
    size_t at = 0;
    for (; at + 4 * kWord < text.size(); at += 4 * kWord) {
      for (size_t i = 0; i < 4; ++i) add_word(at + i * kWord);
    }
    // The last words may overlap, which spares a branch.
    for (size_t i = 0; i < 3; ++i) {
      add_word(std::min(at + i * kWord, text.size() - kWord));
    }
    add_word(text.size() - kWord);
  }
  return (bits & 0x8080808080808080) == 0;
}

bool IsUtf8(std::string_view text) {
  // simdjson is faster on long text, and slow to start on short.
  constexpr size_t kShortBytes = 256;
  return (text.size() < kShortBytes && IsAscii(text)) ||
         simdjson::validate_utf8(text.data(), text.size());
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
