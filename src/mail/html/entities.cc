#include "mail/html/entities.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "mail/charsets.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxNameBytes = 32;
constexpr size_t kMaxOldNameBytes = 6;

constexpr std::string_view kEntities =
#include "mail/html/entities.inc"
    ;

void AppendCodePoint(uint32_t code, std::string* out) {
  if (code == 0 || code > 0x10ffff || U_IS_SURROGATE(code)) code = 0xfffd;
  std::array<char, U8_MAX_LENGTH> bytes{};
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  out->append(bytes.data(), size);
}

// What a name stands for, in UTF-8, or empty.
std::string_view Named(std::string_view name) {
  // Most pages use no others, and so spare a process the table.
  if (name == "nbsp;") return "\u00a0";
  if (name == "amp;") return "&";
  static const auto* const kByName = [] {
    auto* map = new absl::flat_hash_map<std::string_view, std::string>();
    map->reserve(static_cast<size_t>(std::ranges::count(kEntities, ' ')));
    for (std::string_view rest = kEntities; !rest.empty();) {
      std::string_view entry = TakeUntil(&rest, ' ');
      std::string& text = (*map)[TakeUntil(&entry, '=')];
      while (!entry.empty()) {
        const std::string_view digits = TakeUntil(&entry, '+');
        uint32_t code = 0;
        std::from_chars(digits.begin(), digits.end(), code, 16);
        AppendCodePoint(code, &text);
      }
    }
    return map;
  }();
  const auto found = kByName->find(name);
  return found == kByName->end() ? std::string_view() : found->second;
}

// These append what the start of `text` stands for, and return its size, or 0
// if it is no reference. `text` follows an ampersand.

size_t AppendNumbered(std::string_view text, std::string* out) {
  const bool hex = text.starts_with("#x") || text.starts_with("#X");
  uint32_t code = 0;  // Stays so if the number is too large.
  const auto [end, error] = std::from_chars(text.begin() + (hex ? 2 : 1),
                                            text.end(), code, hex ? 16 : 10);
  if (error == std::errc::invalid_argument) return 0;
  if (code >= 0x80 && code < 0xa0) {
    const char byte = static_cast<char>(code);
    std::string buffer;
    *out += DecodeText({&byte, 1}, "windows-1252", &buffer);
  } else {
    AppendCodePoint(code, out);
  }
  const auto size = static_cast<size_t>(end - text.begin());
  return text.substr(size).starts_with(';') ? size + 1 : size;
}

size_t AppendNamed(std::string_view text, bool in_attribute, std::string* out) {
  text = text.substr(0, kMaxNameBytes);
  const auto letters = static_cast<size_t>(
      std::ranges::find_if_not(text, absl::ascii_isalnum) - text.begin());
  const auto append = [&](size_t size) {
    const std::string_view named = Named(text.substr(0, size));
    *out += named;
    return !named.empty();
  };
  const std::string_view after = text.substr(letters);
  if (after.starts_with(';') && append(letters + 1)) return letters + 1;
  if (in_attribute) {  // Where "&copy=1" is part of a query.
    return !after.starts_with('=') && append(letters) ? letters : 0;
  }
  for (size_t size = std::min(letters, kMaxOldNameBytes); size >= 2; --size) {
    if (append(size)) return size;
  }
  return 0;
}

void AppendResolved(std::string_view text, bool in_attribute,
                    std::string* out) {
  for (size_t at = 0; (at = text.find('&')) != std::string_view::npos;) {
    out->append(text, 0, at);
    text.remove_prefix(at + 1);
    const size_t size = text.starts_with('#')
                            ? AppendNumbered(text, out)
                            : AppendNamed(text, in_attribute, out);
    if (size == 0) *out += '&';
    text.remove_prefix(size);
  }
  *out += text;
}

}  // namespace

void AppendHtmlText(std::string_view text, std::string* out) {
  while (!text.empty()) {
    AppendResolved(TakeUntil(&text, '\0'), /*in_attribute=*/false, out);
  }
}

std::string_view AttributeText(std::string_view value, std::string* buffer) {
  if (value.find('&') == std::string_view::npos) return value;
  buffer->clear();
  AppendResolved(value, /*in_attribute=*/true, buffer);
  return *buffer;
}

}  // namespace tamis
