#include "text/normalizer.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/uspoof.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "util/strings.h"

namespace tamis {
namespace {

// The Greek and Cyrillic blocks.
constexpr UChar32 kFirstLookAlike = 0x370;
constexpr UChar32 kLastLookAlike = 0x52f;

bool IsAsciiByte(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool IsLetter(char c) {
  return absl::ascii_isalpha(static_cast<unsigned char>(c));
}
bool IsWordByte(char c) {
  return !IsAsciiByte(c) || absl::ascii_isalnum(static_cast<unsigned char>(c));
}

// The code point at `*i`, negative if the bytes are invalid. Advances `*i`.
UChar32 Next(std::string_view text, size_t* i) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 c = 0;
  U8_NEXT(bytes, *i, text.size(), c);
  return c;
}

// The ASCII letter that `c` can be mistaken for, or 0.
char Imitated(UChar32 c) {
  static const auto kLetters = [] {
    std::array<char, kLastLookAlike - kFirstLookAlike + 1> letters{};
    UErrorCode error = U_ZERO_ERROR;
    const icu::LocalUSpoofCheckerPointer checker(uspoof_open(&error));
    for (size_t i = 0; i < letters.size(); ++i) {
      const auto lower = static_cast<UChar32>(kFirstLookAlike + i);
      // Text is already folded, so a capital's twin counts for the small form.
      for (const UChar32 form : {u_toupper(lower), lower}) {
        icu::UnicodeString skeleton;
        uspoof_getSkeletonUnicodeString(
            checker.getAlias(), 0, icu::UnicodeString(form), skeleton, &error);
        if (skeleton.length() == 1 && skeleton[0] < 0x80 &&
            u_isalpha(skeleton[0])) {
          letters[i] = static_cast<char>(u_tolower(skeleton[0]));
        }
      }
    }
    return letters;
  }();
  return c >= kFirstLookAlike && c <= kLastLookAlike
             ? kLetters[c - kFirstLookAlike]
             : '\0';
}

// Rewrites the word at out[start..] if it mixes Latin letters with look-alikes
// and nothing else from their scripts.
bool UnmaskWord(size_t start, std::string* out) {
  const std::string_view word = {out->data() + start, out->size() - start};
  if (std::none_of(word.begin(), word.end(), IsLetter)) return false;
  std::string plain;
  for (size_t i = 0; i < word.size();) {
    const size_t from = i;
    const UChar32 c = Next(word, &i);
    if (c < kFirstLookAlike || c > kLastLookAlike) {
      plain += word.substr(from, i - from);
    } else if (const char letter = Imitated(c)) {
      plain += letter;
    } else {
      return false;
    }
  }
  out->replace(start, word.size(), plain);
  return true;
}

bool IsUnspaced(UChar32 c) {
  if (c < 0xe00) return false;
  if (c >= 0x4e00 && c <= 0x9fff) return true;
  UErrorCode error = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(c, &error);
  return script != USCRIPT_HANGUL && uscript_breaksBetweenLetters(script);
}

bool HidesInWord(std::string_view run) {
  for (size_t i = 1; i < run.size();) {
    const bool after_letter = IsLetter(run[i - 1]);
    const UChar32 c = Next(run, &i);
    constexpr UChar32 kSoftHyphen = 0xad;  // Ordinary in typeset text.
    if (after_letter && c > kSoftHyphen && i < run.size() &&
        u_hasBinaryProperty(c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
      return true;
    }
  }
  return false;
}

// Appends folded text with its words set apart. Returns whether it unmasked
// look-alike letters.
bool Separate(std::string_view folded, std::string* out) {
  bool unmasked = false;
  bool suspect = false;
  size_t word_start = out->size();
  const auto end_word = [&] {
    if (suspect && UnmaskWord(word_start, out)) unmasked = true;
    suspect = false;
  };
  for (size_t i = 0; i < folded.size();) {
    const size_t from = i;
    const UChar32 c = Next(folded, &i);
    const std::string_view bytes = folded.substr(from, i - from);
    const uint32_t category = c < 0 ? U_GC_CC_MASK : U_GET_GC_MASK(c);
    if ((category & (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK)) != 0 &&
        !IsUnspaced(c)) {
      suspect |= c >= kFirstLookAlike && c <= kLastLookAlike;
      *out += bytes;
      continue;
    }
    end_word();
    if (c >= 0 && c < 0x80) {
      *out += static_cast<char>(c);
    } else if (c == u'\u2018' || c == u'\u2019') {
      *out += '\'';
    } else if (c == u'\u201c' || c == u'\u201d') {
      *out += '"';
    } else if ((category & (U_GC_Z_MASK | U_GC_CC_MASK)) != 0 ||
               c == u'\ufffd') {
      *out += ' ';
    } else {
      *out += ' ';
      *out += bytes;
      *out += ' ';
    }
    word_start = out->size();
  }
  end_word();
  return unmasked;
}

// ICU sorts a run of combining marks in quadratic time, so it gets pieces. Text
// in any real language has a place to cut well before the longest.
void Fold(std::string_view text, std::string* folded) {
  constexpr size_t kShortestPiece = 192;
  constexpr size_t kLongestPiece = 320;
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* fold =
      icu::Normalizer2::getNFKCCasefoldInstance(error);
  folded->clear();
  icu::StringByteSink<std::string> sink(folded);
  while (!text.empty() && folded->size() < kMaxNormalizedBytes) {
    size_t cut = Utf8Prefix(text, kShortestPiece).size();
    for (size_t next = cut; cut < std::min(text.size(), kLongestPiece);
         cut = next) {
      const UChar32 c = Next(text, &next);
      if (cut > 0 && c >= 0 && fold->hasBoundaryBefore(c) != 0) break;
    }
    fold->normalizeUTF8(0, {text.data(), static_cast<int32_t>(cut)}, sink,
                        nullptr, error);
    text.remove_prefix(cut);
  }
}

}  // namespace

std::string FoldCase(std::string_view text) {
  std::string folded;
  Fold(text, &folded);
  return folded;
}

Disguises Normalize(std::string_view text, std::string* out) {
  Disguises disguises;
  thread_local std::string folded;
  out->clear();
  const char* const end = text.data() + text.size();
  for (const char* done = text.data();
       done != end && out->size() < kMaxNormalizedBytes;) {
    // Only the words that hold non-ASCII bytes go through ICU.
    const char* first = std::find_if_not(done, end, IsAsciiByte);
    const char* last = std::find_if_not(first, end, IsWordByte);
    if (first != end && first != done) --first;  // It may take an accent.
    while (first != end && first != done && IsWordByte(first[-1])) --first;
    out->append(done, static_cast<size_t>(first - done));
    const std::string_view run(first, last);
    Fold(run, &folded);
    if (folded.size() < run.size()) disguises.invisible |= HidesInWord(run);
    disguises.look_alike |= Separate(folded, out);
    done = last;
  }
  return disguises;
}

}  // namespace tamis
