#include "text/encodings.h"

#include <unicode/ucnv_cb.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "util/strings.h"

namespace tamis {
namespace {

using Synonym = std::pair<const char*, const char*>;

// The labels of the Encoding Standard that ICU lacks, but for x-cp125N.
constexpr auto kMoreLabels = std::to_array<Synonym>({
    {"cn-big5", "big5"},
    {"csiso88596e", "iso-8859-6"},
    {"csiso88596i", "iso-8859-6"},
    {"csiso88598e", "iso-8859-8"},
    {"csiso88598i", "iso-8859-8"},
    {"dos-874", "windows-874"},
    {"koi", "koi8-r"},
    {"logical", "iso-8859-8"},
    {"unicodefeff", "utf-16le"},
    {"unicodefffe", "utf-16be"},
    {"visual", "iso-8859-8"},
    {"x-gbk", "gbk"},
    {"x-mac-ukrainian", "x-mac-cyrillic"},
    {"x-unicode20utf8", "utf-8"},
    {"x-x-big5", "big5"},
});

// Programs declare an encoding and write its superset.
constexpr auto kSupersets = std::to_array<Synonym>({
    {"iso-8859-1", "windows-1252"},
    {"iso-8859-9", "windows-1254"},
    {"iso-8859-11", "windows-874"},
    {"gb2312", "gb18030"},
    {"gb_2312-80", "gb18030"},
    {"gbk", "gb18030"},
    {"euc-kr", "windows-949"},
    {"cp949", "windows-949"},
});

// Only ICU's own names are opened, so the labels that senders make up are
// neither looked for on disk nor remembered.
const char* IcuName(const char* label) {
  UErrorCode error = U_ZERO_ERROR;
  return ucnv_getAlias(label, 0, &error);
}

const char* NameOfLabel(std::string_view text) {
  constexpr size_t kMaxLabelBytes = 50;
  std::string label = Lower(Printable(Trim(text), kMaxLabelBytes));
  if (label.starts_with("x-cp125")) label.erase(0, 2);
  for (const auto& [other, known] : kMoreLabels) {
    if (label == other) return IcuName(known);
  }
  return IcuName(label.c_str());
}

const char* Superset(const char* name) {
  static const auto* const kNames = [] {
    auto* names = new absl::flat_hash_map<const char*, const char*>();
    for (const auto& [declared, written] : kSupersets) {
      names->emplace(IcuName(declared), IcuName(written));
    }
    return names;
  }();
  const auto found = kNames->find(name);
  return found == kNames->end() ? name : found->second;
}

// RFC 2781 has unmarked UTF-16 big-endian, and the Encoding Standard has it
// little-endian. Spaces, line ends and Latin letters show which, by their
// zeros.
bool IsBigEndian(std::string_view text) {
  constexpr size_t kEnoughBytes = 4096;
  int lead = 0;
  for (size_t i = 0; i < std::min(text.size(), kEnoughBytes); ++i) {
    if (text[i] == '\0') lead += i % 2 == 0 ? 1 : -1;
  }
  return lead > 0;
}

template <char16_t kInvalid>
void OnBadInput(const void* /*context*/, UConverterToUnicodeArgs* args,
                const char* bytes, int32_t size,
                UConverterCallbackReason reason, UErrorCode* error) {
  if (reason > UCNV_IRREGULAR) return;
  *error = U_ZERO_ERROR;
  // The one character of Windows' GBK that GB 18030 lacks.
  const bool euro =
      size == 1 && bytes[0] == '\x80' &&
      std::string_view(ucnv_getName(args->converter, error)) == "gb18030";
  const UChar c = euro ? u'€' : kInvalid;
  ucnv_cbToUWriteUChars(args, &c, 1, 0, error);
}

}  // namespace

const char* EncodingOfLabel(std::string_view label, std::string_view start) {
  const char* name = label.empty() ? nullptr : NameOfLabel(label);
  if (name == nullptr) return nullptr;
  if (std::string_view(name) != "UTF-16") return Superset(name);
  return IsBigEndian(start) ? "UTF-16BE" : "UTF-16LE";
}

const char* TakeByteOrderMark(std::string_view* bytes) {
  // Those of UTF-7 and the like are also ordinary text.
  if (bytes->empty() || (bytes->front() > '\0' && bytes->front() < '\x7f')) {
    return nullptr;
  }
  UErrorCode error = U_ZERO_ERROR;
  int32_t size = 0;
  const char* name = ucnv_detectUnicodeSignature(
      bytes->data(), static_cast<int32_t>(std::min<size_t>(bytes->size(), 4)),
      &size, &error);
  bytes->remove_prefix(static_cast<size_t>(size));
  return name;
}

icu::LocalUConverterPointer OpenDecoder(const char* encoding, BadInput bad) {
  UErrorCode error = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding, &error));
  ucnv_setToUCallBack(
      converter.getAlias(),
      bad == BadInput::kReplace ? OnBadInput<0xfffd> : OnBadInput<0xdc00>,
      nullptr, nullptr, nullptr, &error);
  return converter;
}

}  // namespace tamis
