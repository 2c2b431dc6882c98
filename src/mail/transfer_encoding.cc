#include "mail/transfer_encoding.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "absl/strings/escaping.h"
#include "util/strings.h"

namespace tamis {
namespace {

bool IsHex(char c) { return absl::ascii_isxdigit(static_cast<uint8_t>(c)); }

int HexValue(char digit) { return (digit & 0xf) + (digit > '9' ? 9 : 0); }

// Copies `*rest` up to the first `stop` to `out`, takes the stop too, and
// returns the end of the copy. It works eight bytes at a time, since the runs
// in quoted-printable HTML are too short to pay for a search and then a copy.
// REQUIRES: `out` has room for all of `*rest`.
char* CopyUntil(std::string_view* rest, char stop, char* out) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (uint64_t word = 0; rest->size() >= sizeof(word);) {
    std::memcpy(&word, rest->data(), sizeof(word));
    std::memcpy(out, &word, sizeof(word));
    word ^= kOnes * static_cast<uint8_t>(stop);
    if (const uint64_t zeros = (word - kOnes) & ~word & kOnes << 7) {
      const auto size = static_cast<size_t>(std::countr_zero(zeros) / 8);
      rest->remove_prefix(size + 1);
      return out + size;
    }
    rest->remove_prefix(sizeof(word));
    out += sizeof(word);
  }
  return std::ranges::copy(TakeUntil(rest, stop), out).out;
}

// Appends the bytes of one uuencoded line, if it is one. Its first character
// gives their number, and each four after it give three of them.
bool AppendUuencodedLine(std::string_view line, std::string* out) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (std::ranges::any_of(line, [](char c) { return c < ' ' || c > '`'; })) {
    return false;
  }
  // Spaces at the end of a line may have been lost on the way.
  const auto six_bits = [line](size_t i) {
    return i < line.size() ? (line[i] - ' ') & 0x3f : 0;
  };
  const auto count = static_cast<size_t>(six_bits(0));
  const size_t full_size = 1 + (count + 2) / 3 * 4;
  if (line.size() > full_size + 1 || 2 * line.size() + 1 < full_size) {
    return false;
  }
  for (size_t i = 0; i < count; ++i) {
    const size_t at = 1 + i / 3 * 4 + i % 3;
    const size_t shift = 2 * (i % 3 + 1);
    *out += static_cast<char>(six_bits(at) << shift |
                              six_bits(at + 1) >> (6 - shift));
  }
  return true;
}

void TakeUuencodedLines(std::string_view* rest, std::string* out) {
  for (std::string_view after = *rest; !after.empty(); *rest = after) {
    const std::string_view line = TakeUntil(&after, '\n');
    if (AppendUuencodedLine(line, out)) continue;
    if (Trim(line) == "end") *rest = after;
    return;
  }
}

}  // namespace

std::string_view TransferDecode(std::string_view content,
                                std::string_view encoding,
                                std::string* buffer) {
  buffer->clear();
  if (encoding == "base64") {
    AppendFromBase64(content, buffer);
  } else if (encoding == "quoted-printable") {
    AppendUnescaped(content, '=', buffer);
  } else if (encoding.starts_with("x-uu") || encoding.starts_with("uu")) {
    std::string_view rest = content;
    std::optional<UuencodedFile> file = TakeUuencodedFile(&rest);
    if (!file) return content;
    *buffer = std::move(file->bytes);
  } else {
    return content;
  }
  return *buffer;
}

void AppendFromBase64(std::string_view text, std::string* out) {
  if (out->empty() && absl::Base64Unescape(ToAbsl(text), out)) return;
  // RFC 2045 has other characters ignored, and some senders pad each line.
  std::string bytes;
  while (!text.empty()) {
    std::string digits(TakeUntil(&text, '='));
    std::erase_if(digits, [](uint8_t c) {
      return !absl::ascii_isalnum(c) && c != '+' && c != '/';
    });
    if (digits.size() % 4 == 1) digits.pop_back();  // Less than a byte.
    if (absl::Base64Unescape(digits, &bytes)) *out += bytes;
  }
}

void AppendUnescaped(std::string_view text, char escape, std::string* out) {
  const size_t start = out->size();
  out->resize(start + text.size());
  char* next = out->data() + start;
  while (!text.empty()) {
    next = CopyUntil(&text, escape, next);
    if (text.size() >= 2 && IsHex(text[0]) && IsHex(text[1])) {
      *next++ = static_cast<char>(HexValue(text[0]) << 4 | HexValue(text[1]));
      text.remove_prefix(2);
      continue;
    }
    const auto* const end = std::ranges::find_if(
        text, [](char c) { return c != ' ' && c != '\t' && c != '\r'; });
    if (end == text.end()) break;
    if (*end == '\n') {
      text = {end + 1, text.end()};
    } else {
      *next++ = escape;
    }
  }
  out->resize(static_cast<size_t>(next - out->data()));
}

std::optional<UuencodedFile> TakeUuencodedFile(std::string_view* rest) {
  constexpr std::string_view kBegin = "begin ";
  const std::string_view text = *rest;
  for (size_t at = 0; at < text.size(); at += kBegin.size()) {
    const void* found = memmem(text.data() + at, text.size() - at,
                               kBegin.data(), kBegin.size());
    if (found == nullptr) break;
    at = static_cast<size_t>(static_cast<const char*>(found) - text.data());
    if (at > 0 && text[at - 1] != '\n') continue;
    std::string_view lines = text.substr(at + kBegin.size());
    std::string_view name = TakeUntil(&lines, '\n');
    if (!ParseNumber<unsigned>(TakeUntil(&name, ' '))) continue;  // The mode.
    UuencodedFile file{text.substr(0, at), Trim(name), {}};
    TakeUuencodedLines(&lines, &file.bytes);
    if (file.bytes.empty()) continue;
    *rest = lines;
    return file;
  }
  return std::nullopt;
}

}  // namespace tamis
