#include "mail/charsets.h"

#include <unicode/bytestream.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "mail/transfer_encoding.h"
#include "text/encodings.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxCharsetBytes = 50;

std::string_view Convert(std::string_view bytes, UConverter* converter,
                         std::string* buffer) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::UnicodeString text(
      bytes.data(), static_cast<int32_t>(bytes.size()), converter, error);
  // With room for the most that it can take, it is converted in one pass.
  buffer->resize(3 * static_cast<size_t>(text.length()));
  icu::CheckedArrayByteSink sink(buffer->data(),
                                 static_cast<int32_t>(buffer->size()));
  text.toUTF8(sink);
  buffer->resize(static_cast<size_t>(sink.NumberOfBytesWritten()));
  return *buffer;
}

bool IsWide(const UConverter* converter) {
  return ucnv_getMinCharSize(converter) > 1;
}

icu::LocalUConverterPointer Open(const char* name) {
  icu::LocalUConverterPointer converter = OpenDecoder(name, BadInput::kReplace);
  // Mail clients ignore the likes of EBCDIC, which would garble what they show.
  constexpr std::string_view kProbe = "<a Z>";
  std::string buffer;
  if (converter.isValid() != 0 && !IsWide(converter.getAlias()) &&
      Convert(kProbe, converter.getAlias(), &buffer) != kProbe) {
    converter.adoptInstead(nullptr);
  }
  return converter;
}

// The converter for `bytes` that are labelled `charset`. Null if that is
// unknown or is ASCII, which senders declare whatever they write.
UConverter* Converter(std::string_view charset, std::string_view bytes) {
  // Opening one is slow, and ICU has only a few hundred.
  thread_local absl::flat_hash_map<const char*, icu::LocalUConverterPointer>
      converters;
  const char* name = EncodingOfLabel(charset, bytes);
  if (name == nullptr) return nullptr;
  const auto [entry, fresh] = converters.try_emplace(name);
  if (fresh && std::string_view(name) != "US-ASCII") entry->second = Open(name);
  return entry->second.getAlias();
}

// Whether bytes without a charset can be left as they are. ISO 2022 is valid
// UTF-8 too, but shifts to other characters.
bool IsPlainUtf8(std::string_view bytes) {
  return IsUtf8(bytes) && bytes.find("\x1b$") == std::string_view::npos;
}

bool NeedsCharset(std::string_view bytes, std::string_view declared) {
  return !IsPlainUtf8(bytes) && Converter(declared, bytes) == nullptr;
}

// The detector takes a third of a millisecond for each kilobyte, and is swayed
// by markup. So it gets a little, from the line with the most to go by. A
// stray pound sign or accent is too little, and gives no sample.
std::string_view SampleOf(std::string_view bytes) {
  constexpr size_t kSampleBytes = 128;
  constexpr ptrdiff_t kTooFew = 3;
  constexpr ptrdiff_t kEnough = 32;
  const auto telling = [](char c) { return (c & 0x80) != 0 || c == '\x1b'; };
  size_t start = 0;
  ptrdiff_t most = 0;
  for (std::string_view rest = bytes; !rest.empty() && most < kEnough;) {
    const std::string_view line = TakeUntil(&rest, '\n');
    if (const auto count = std::ranges::count_if(line, telling); count > most) {
      most = count;
      start = static_cast<size_t>(std::ranges::find_if(line, telling) -
                                  bytes.begin());
    }
  }
  if (most <= kTooFew && bytes[start] != '\x1b') return {};
  // Near the end, it takes in the lines before.
  const size_t latest = bytes.size() - std::min(bytes.size(), kSampleBytes);
  const size_t line = latest == 0 ? 0 : bytes.find('\n', latest);
  return bytes.substr(std::min(start, line), kSampleBytes);
}

std::string_view Detect(std::string_view bytes) {
  // Out of 100. Weaker guesses are mostly at a few letters of Windows-1252.
  constexpr int kMinConfidence = 25;
  constexpr std::string_view kUsual = "windows-1252";
  const std::string_view sample = SampleOf(bytes);
  if (sample.empty()) return kUsual;
  UErrorCode error = U_ZERO_ERROR;
  thread_local const icu::LocalUCharsetDetectorPointer detector(
      ucsdet_open(&error));
  ucsdet_setText(detector.getAlias(), sample.data(),
                 static_cast<int32_t>(sample.size()), &error);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &error);
  const bool sure =
      match != nullptr && ucsdet_getConfidence(match, &error) >= kMinConfidence;
  const char* name = sure ? ucsdet_getName(match, &error) : "";
  return Converter(name, bytes) == nullptr ? kUsual : name;
}

// The charset that a page declares near its start, or empty.
std::string CharsetInMeta(std::string_view html) {
  constexpr size_t kPrescanBytes = 1024;
  constexpr std::string_view kKey = "charset=";
  const std::string start = Lower(html.substr(0, kPrescanBytes));
  size_t at = start.find(kKey, start.find("<meta"));
  if (at == std::string::npos) return {};
  at =
      std::min(start.find_first_not_of("\"' ", at + kKey.size()), start.size());
  return start.substr(at, start.find_first_of("\"'; />", at) - at);
}

// Whether `charset` is known and writes ASCII as it is, as in headers and tags.
bool IsNarrow(std::string_view charset) {
  const UConverter* converter = Converter(charset, "");
  return converter != nullptr && !IsWide(converter);
}

// Bytes of a header that are outside its encoded words.
std::string_view DecodeRaw(std::string_view bytes, std::string_view charset,
                           CharsetChooser* chooser, std::string* buffer) {
  if (IsPlainUtf8(bytes)) return bytes;
  if (IsNarrow(charset)) {
    const std::string_view text = DecodeText(bytes, charset, buffer);
    if (text.find("\ufffd") == std::string_view::npos) return text;
  }
  return DecodeText(bytes, chooser->ForText(bytes, ""), buffer);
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

std::string_view CharsetChooser::ForText(std::string_view bytes,
                                         std::string_view declared) {
  if (!NeedsCharset(bytes, declared)) return declared;
  if (detected_.empty()) detected_ = Detect(bytes);
  return detected_;
}

std::string CharsetChooser::ForPage(std::string_view html,
                                    std::string_view declared) {
  if (!NeedsCharset(html, declared)) return std::string(declared);
  const std::string in_meta = CharsetInMeta(html);
  return IsNarrow(in_meta) ? in_meta : std::string(ForText(html, ""));
}

std::string_view DecodeText(std::string_view bytes, std::string_view charset,
                            std::string* buffer) {
  if (const char* marked = TakeByteOrderMark(&bytes)) charset = marked;
  if (EqualsIgnoreCase(charset, "utf-8") && IsUtf8(bytes)) return bytes;
  if (IsAscii(bytes) && !MayShift(bytes, charset)) return bytes;

  UConverter* converter = Converter(charset, bytes);
  if (converter == nullptr && !IsPlainUtf8(bytes)) {
    converter = Converter(Detect(bytes), bytes);
  }
  if (converter == nullptr) return bytes;
  // Wide text of any length has a zero byte, in a space or a line end.
  constexpr size_t kShortBytes = 100;
  if (IsWide(converter) && bytes.size() > kShortBytes &&
      bytes.find('\0') == std::string_view::npos && IsUtf8(bytes)) {
    return bytes;
  }
  return Convert(bytes, converter, buffer);
}

std::string_view DecodeHeader(std::string_view value, std::string* buffer,
                              std::string_view raw_charset) {
  CharsetChooser chooser;
  if (value.find("=?") == std::string_view::npos) {
    return DecodeRaw(value, raw_charset, &chooser, buffer);
  }
  buffer->clear();
  // Neighbours in one charset are converted together, since senders cut
  // characters in two.
  std::string bytes;
  std::string converted;
  std::string_view charset;
  const auto flush = [&] {
    *buffer += DecodeText(bytes, chooser.ForText(bytes, charset), &converted);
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
      if (!joined) *buffer += DecodeRaw(gap, raw_charset, &chooser, &converted);
      charset = word->charset;
      AppendBytes(*word, &bytes);
      done = value.size() - rest.size();
    }
    at = value.size() - rest.size();
  }
  flush();
  return *buffer +=
         DecodeRaw(value.substr(done), raw_charset, &chooser, &converted);
}

}  // namespace tamis
