#include "text/reading_order.h"

#include <unicode/ubidi.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>

#include "util/strings.h"

namespace tamis {
namespace {

// The characters from U+2000 to U+203F differ only in their third byte.
constexpr std::string_view kBlock = "\xe2\x80";
constexpr size_t kCharacterBytes = 3;
constexpr std::string_view kHairSpace = "\x8a";
constexpr std::string_view kThinSpaces = "\x86\x89\xaf";
constexpr std::string_view kLeftToRightOverride = "\xad";
constexpr std::string_view kRightToLeftOverride = "\xae";
constexpr std::string_view kHairSpaceAndOverrides = "\x8a\xad\xae";

bool IsOneAt(std::string_view text, size_t at, std::string_view kinds) {
  return at + kBlock.size() < text.size() &&
         text.substr(at).starts_with(kBlock) &&
         kinds.find(text[at + kBlock.size()]) != std::string_view::npos;
}

size_t FindOne(std::string_view text, std::string_view kinds, size_t at = 0) {
  while ((at = text.find(kBlock[0], at)) != std::string_view::npos &&
         !IsOneAt(text, at, kinds)) {
    ++at;
  }
  return at;
}

bool HasOne(std::string_view text, std::string_view kinds) {
  return FindOne(text, kinds) != std::string_view::npos;
}

// Phones wrap numbers in a left-to-right override, which turns nothing round
// but Hebrew and Arabic.
bool IsTurned(std::string_view line) {
  return HasOne(line, kRightToLeftOverride) ||
         (HasOne(line, kLeftToRightOverride) &&
          line.find_first_of("\xd7\xd8\xd9") != std::string_view::npos);
}

// ICU pairs brackets in quadratic time, so it is told that they are spaces.
UCharDirection DirectionOf(const void* /*context*/, UChar32 c) {
  return u_getIntPropertyValue(c, UCHAR_BIDI_PAIRED_BRACKET_TYPE) == U_BPT_NONE
             ? u_charDirection(c)
             : U_WHITE_SPACE_NEUTRAL;
}

// A line from left to right as it is shown, without its controls.
icu::UnicodeString Reordered(const icu::UnicodeString& line, UBiDi* bidi) {
  UErrorCode error = U_ZERO_ERROR;
  ubidi_setPara(bidi, line.getBuffer(), line.length(), 0, nullptr, &error);
  icu::UnicodeString shown;
  const int32_t size = ubidi_writeReordered(
      bidi, shown.getBuffer(line.length()), line.length(),
      UBIDI_REMOVE_BIDI_CONTROLS | UBIDI_DO_MIRRORING, &error);
  shown.releaseBuffer(U_SUCCESS(error) != 0 ? size : 0);
  return U_SUCCESS(error) != 0 ? shown : line;
}

std::string InReadingOrder(std::string_view text) {
  const icu::LocalUBiDiPointer bidi(ubidi_open());
  UErrorCode error = U_ZERO_ERROR;
  ubidi_setClassCallback(bidi.getAlias(), DirectionOf, nullptr, nullptr,
                         nullptr, &error);
  std::string ordered;
  while (!text.empty()) {
    const std::string_view line = TakeUntil(&text, '\n');
    if (IsTurned(line)) {
      const auto stored = icu::UnicodeString::fromUTF8(
          {line.data(), static_cast<int32_t>(line.size())});
      // The second pass turns back the scripts that are read from the right.
      Reordered(Reordered(stored, bidi.getAlias()), bidi.getAlias())
          .toUTF8String(ordered);
    } else {
      ordered += line;
    }
    ordered += '\n';
  }
  return ordered;
}

// Drops spaces of these kinds, up to two in a row. Nothing if none is in a
// word.
std::optional<std::string> WithoutSpacesInWords(std::string_view text,
                                                std::string_view kinds) {
  std::string joined;
  size_t done = 0;
  for (size_t at = 0;
       (at = FindOne(text, kinds, at)) != std::string_view::npos;) {
    const size_t start = at;
    at += kCharacterBytes;
    if (IsOneAt(text, at, kinds)) at += kCharacterBytes;
    // Typesetters put them between numbers and units.
    if (IsInWordBefore(text, start) && IsInWordAt(text, at) &&
        !absl::ascii_isdigit(static_cast<unsigned char>(text[start - 1]))) {
      joined.append(text, done, start - done);
      done = at;
    }
  }
  if (done == 0) return std::nullopt;
  return joined.append(text, done);
}

}  // namespace

bool RewriteAsRead(std::string_view* text, std::string* buffer) {
  if (!HasOne(*text, kHairSpaceAndOverrides)) return false;
  std::optional<std::string> shown = WithoutSpacesInWords(*text, kHairSpace);
  if (IsTurned(*text)) shown = InReadingOrder(shown ? *shown : *text);
  if (!shown) return false;
  *buffer = *std::move(shown);
  *text = *buffer;
  return true;
}

bool IsInWordAt(std::string_view text, size_t at) {
  if (at >= text.size()) return false;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 c = 0;
  U8_NEXT(bytes, at, text.size(), c);
  return (U_GET_GC_MASK(c) &
          (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK | U_GC_CF_MASK)) != 0;
}

bool IsInWordBefore(std::string_view text, size_t at) {
  return at > 0 && IsInWordAt(text, Utf8Prefix(text, at - 1).size());
}

std::optional<std::string> WithoutThinSpaces(std::string_view text) {
  return WithoutSpacesInWords(text, kThinSpaces);
}

}  // namespace tamis
