#include "mail/charsets.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "mail/transfer_encoding.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxCharsetBytes = 50;

// ICU's own name for a charset, or null. Only such names are opened, so the
// names that senders make up are neither looked for on disk nor remembered.
const char* IcuName(const char* label) {
  UErrorCode error = U_ZERO_ERROR;
  return ucnv_getAlias(label, 0, &error);
}

// Mail programs declare a charset and write its superset.
const char* Superset(const char* name) {
  constexpr std::array<std::pair<const char*, const char*>, 12> kSupersets = {{
      {"us-ascii", nullptr},
      {"iso-8859-1", "windows-1252"},
      {"iso-8859-9", "windows-1254"},
      {"iso-8859-11", "windows-874"},
      {"tis-620", "windows-874"},
      {"gb2312", "gb18030"},
      {"gb_2312-80", "gb18030"},
      {"gbk", "gb18030"},
      {"euc-kr", "windows-949"},
      {"ks_c_5601-1987", "windows-949"},
      {"cp949", "windows-949"},
      {"shift_jis", "windows-31j"},
  }};
  for (const auto& [declared, written] : kSupersets) {
    if (IcuName(declared) == name) return written;
  }
  return name;
}

std::string_view Convert(std::string_view bytes, UConverter* converter,
                         std::string* buffer) {
  UErrorCode error = U_ZERO_ERROR;
  buffer->clear();
  return icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()),
                            converter, error)
      .toUTF8String(*buffer);
}

bool IsWide(const UConverter* converter) {
  return ucnv_getMinCharSize(converter) > 1;
}

icu::LocalUConverterPointer Open(const char* name) {
  UErrorCode error = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(
      name == nullptr ? nullptr : ucnv_open(name, &error));
  // Mail clients ignore the likes of EBCDIC, which would garble what they show.
  constexpr std::string_view kProbe = "<a Z>";
  std::string buffer;
  if (converter.isValid() != 0 && !IsWide(converter.getAlias()) &&
      Convert(kProbe, converter.getAlias(), &buffer) != kProbe) {
    converter.adoptInstead(nullptr);
  }
  return converter;
}

// The converter for what senders mean by `charset`, or null.
UConverter* Converter(std::string_view charset) {
  // Opening one is slow, and ICU has only a few hundred.
  thread_local absl::flat_hash_map<const char*, icu::LocalUConverterPointer>
      converters;
  const char* name = IcuName(Printable(charset, kMaxCharsetBytes).c_str());
  if (name == nullptr) return nullptr;
  const auto [entry, fresh] = converters.try_emplace(name);
  if (fresh) entry->second = Open(Superset(name));
  return entry->second.getAlias();
}

// Whether bytes under 128 may stand for other characters than in ASCII.
bool MayShift(std::string_view bytes, std::string_view charset) {
  return StartsWithIgnoreCase(charset, "hz") || charset.ends_with("-7") ||
         bytes.find('\x1b') != std::string_view::npos ||
         bytes.find('\0') != std::string_view::npos ||
         StartsWithIgnoreCase(charset, "utf-16");
}

// =?CHARSET?ENCODING?TEXT?= (RFC 2047).
struct EncodedWord {
  std::string_view charset;
  bool base64;
  std::string_view text;
};

// Takes the rest of an encoded word from `*rest`, which follows a "=?".
std::optional<EncodedWord> TakeEncodedWord(std::string_view* rest) {
  const size_t mark = rest->substr(0, kMaxCharsetBytes).find('?');
  if (mark == std::string_view::npos || mark + 2 >= rest->size() ||
      (*rest)[mark + 2] != '?') {
    return std::nullopt;
  }
  const char encoding = absl::ascii_tolower((*rest)[mark + 1]);
  if (encoding != 'b' && encoding != 'q') return std::nullopt;
  std::string_view charset = rest->substr(0, mark);
  rest->remove_prefix(mark + 3);
  const std::string_view text = rest->substr(0, rest->find("?="));
  rest->remove_prefix(text.size());
  if (rest->empty()) return std::nullopt;
  rest->remove_prefix(2);
  return EncodedWord{TakeUntil(&charset, '*'), encoding == 'b', text};
}

void AppendBytes(const EncodedWord& word, std::string* out) {
  if (word.base64) return AppendFromBase64(word.text, out);
  std::string text(word.text);
  std::ranges::replace(text, '_', ' ');
  AppendUnescaped(text, '=', out);
}

}  // namespace

std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer) {
  // A byte-order mark outranks the label.
  if (bytes.starts_with(kByteOrderMark)) {
    bytes = WithoutByteOrderMark(bytes);
    charset = "utf-8";
  } else if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    if (!StartsWithIgnoreCase(charset, "utf-32")) charset = "utf-16";
  }
  if (EqualsIgnoreCase(charset, "utf-8") && IsUtf8(bytes)) return bytes;
  const bool ascii = IsAscii(bytes);
  if (ascii && !MayShift(bytes, charset)) return bytes;

  UConverter* converter = charset.empty() ? nullptr : Converter(charset);
  // Wide text of any length has a zero byte, in a space or a line end.
  constexpr size_t kShortBytes = 100;
  if (converter != nullptr && IsWide(converter) && bytes.size() > kShortBytes &&
      bytes.find('\0') == std::string_view::npos && IsUtf8(bytes)) {
    return bytes;
  }
  if (converter == nullptr) {
    if (IsUtf8(bytes)) return bytes;
    converter = Converter("windows-1252");
  }
  return Convert(bytes, converter, buffer);
}

std::string_view DecodeHeader(std::string_view value, std::string* buffer) {
  if (value.find("=?") == std::string_view::npos) {
    return IsUtf8(value) ? value : DecodeText(value, "", buffer);
  }
  buffer->clear();
  // Neighbours in one charset are converted together, since senders cut
  // characters in two.
  std::string bytes;
  std::string converted;
  std::string_view charset;
  const auto flush = [&] {
    *buffer += DecodeText(bytes, charset, &converted);
    bytes.clear();
  };
  size_t done = 0;
  for (size_t at = 0; (at = value.find("=?", at)) != std::string_view::npos;) {
    std::string_view rest = value.substr(at + 2);
    const std::optional<EncodedWord> word = TakeEncodedWord(&rest);
    if (word) {
      const std::string_view gap = value.substr(done, at - done);
      const bool joined = Trim(gap).empty();
      // Each word of ISO 2022 ends in a shift, and two in a row are an error.
      if (!joined || !EqualsIgnoreCase(word->charset, charset) ||
          bytes.ends_with("\x1b(B")) {
        flush();
      }
      if (!joined) *buffer += DecodeText(gap, "", &converted);
      charset = word->charset;
      AppendBytes(*word, &bytes);
      done = value.size() - rest.size();
    }
    at = value.size() - rest.size();
  }
  flush();
  return *buffer += DecodeText(value.substr(done), "", &converted);
}

}  // namespace tamis
