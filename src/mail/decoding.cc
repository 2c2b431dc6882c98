#include "mail/decoding.h"

#include <gmime/gmime.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <utility>

#include "util/strings.h"

namespace tamis {
namespace {

// Mail programs declare a charset and write its superset.
std::string Superset(std::string_view charset) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6>
      kSupersets = {{{"iso-8859-1", "windows-1252"},
                     {"latin1", "windows-1252"},
                     {"gb2312", "gb18030"},
                     {"gbk", "gb18030"},
                     {"euc-kr", "windows-949"},
                     {"us-ascii", ""}}};
  for (const auto& [declared, written] : kSupersets) {
    if (EqualsIgnoreCase(charset, declared)) return std::string(written);
  }
  return Lower(charset);
}

// GMime lets some invalid bytes through.
std::string_view Adopt(char* text, std::string* buffer) {
  buffer->assign(text);
  if (!IsUtf8(*buffer)) {
    buffer->clear();
    icu::UnicodeString::fromUTF8(text).toUTF8String(*buffer);
  }
  g_free(text);
  return *buffer;
}

}  // namespace

void InitGmime() {
  [[maybe_unused]] static const bool kReady = [] {
    g_mime_init();
    // For undeclared bytes; the default depends on the locale.
    std::array<const char*, 4> charsets = {"utf-8", "windows-1252",
                                           "iso-8859-1", nullptr};
    g_mime_parser_options_set_fallback_charsets(
        g_mime_parser_options_get_default(), charsets.data());
    return true;
  }();
}

std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer) {
  const std::string name = Superset(charset);
  const bool seven_bit = name.starts_with("iso-2022") ||
                         name.starts_with("hz") ||
                         (name.starts_with("utf") && name != "utf-8");
  if (!seven_bit && IsAscii(bytes)) return bytes;
  if (name == "utf-8" && IsUtf8(bytes)) return bytes;

  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(
      name.empty() ? nullptr : ucnv_open(name.c_str(), &error));
  if (converter.getAlias() == nullptr) {
    InitGmime();
    buffer->assign(bytes);
    std::replace(buffer->begin(), buffer->end(), '\0', ' ');
    return Adopt(
        g_mime_utils_decode_8bit(nullptr, buffer->data(), buffer->size()),
        buffer);
  }
  buffer->clear();
  return icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()),
                            converter.getAlias(), error)
      .toUTF8String(*buffer);
}

std::string_view DecodeHeader(std::string_view value, std::string* buffer) {
  if (value.find("=?") == std::string_view::npos && IsUtf8(value)) return value;
  InitGmime();
  buffer->assign(value);
  return Adopt(g_mime_utils_header_decode_text(nullptr, buffer->c_str()),
               buffer);
}

}  // namespace tamis
