#include "text/normalizer.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/uspoof.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "text/reading_order.h"
#include "util/strings.h"

namespace tamis {
namespace {

// The Greek and Cyrillic blocks.
constexpr UChar32 kFirstLookAlike = 0x370;
constexpr UChar32 kLastLookAlike = 0x52f;

bool IsInLookAlikeBlock(UChar32 c) {
  return c >= kFirstLookAlike && c <= kLastLookAlike;
}
bool IsAsciiByte(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool IsLetter(char c) {
  return absl::ascii_isalpha(static_cast<unsigned char>(c));
}
bool IsWordByte(char c) {
  return !IsAsciiByte(c) || absl::ascii_isalnum(static_cast<unsigned char>(c));
}

// The code point at `*i`, negative if the bytes are invalid. Advances `*i`.
inline UChar32 Next(std::string_view text, size_t* i) {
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
  return IsInLookAlikeBlock(c) ? kLetters[c - kFirstLookAlike] : '\0';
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
    if (!IsInLookAlikeBlock(c)) {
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
      suspect |= IsInLookAlikeBlock(c);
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

void AppendThroughIcu(std::string_view run, std::string* folded,
                      Disguises* disguises, std::string* out) {
  Fold(run, folded);
  if (folded->size() < run.size()) disguises->invisible |= HidesInWord(run);
  disguises->look_alike |= Separate(*folded, out);
}

// What one character becomes, where that does not depend on its neighbours. It
// is packed in one word, so that it stays in a register.
struct Spelling {
  static constexpr size_t kMaxBytes = 6;
  static constexpr uint64_t kKnown = uint64_t{1} << 60;
  static constexpr uint64_t kInContext = kKnown
                                         << 1;  // It needs ICU after all.
  static constexpr uint64_t kLatin = kKnown << 2;
  static constexpr uint64_t kLookAlike = kKnown << 3;

  uint64_t combining_class() const { return bits >> 48 & 0xff; }
  size_t size() const { return bits >> 56 & 0xf; }

  uint64_t bits;  // The bytes come first.
};

Spelling AskIcu(UChar32 c) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* fold =
      icu::Normalizer2::getNFKCCasefoldInstance(error);
  const icu::UnicodeString alone(c);
  std::string text;
  const std::string folded = FoldCase(alone.toUTF8String(text));
  text.clear();
  const uint64_t combining_class = fold->getCombiningClass(c);
  // A mark that combines with nothing stays as it is, if marks are in order.
  const bool independent = combining_class == 0
                               ? fold->hasBoundaryBefore(c) != 0
                               : fold->quickCheck(alone, error) == UNORM_YES;
  if (Separate(folded, &text) || !independent || text.empty() ||
      text.size() > Spelling::kMaxBytes) {
    return {Spelling::kInContext};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, text.data(), text.size());
  bits |=
      combining_class << 48 | uint64_t{text.size()} << 56 | Spelling::kKnown;
  for (size_t i = 0; i < folded.size();) {
    if (IsLetter(folded[i])) bits |= Spelling::kLatin;
    const UChar32 part = Next(folded, &i);
    if (IsInLookAlikeBlock(part)) bits |= Spelling::kLookAlike;
    // A mark that follows might have to go before this one.
    if (part != c && fold->getCombiningClass(part) != 0) {
      bits |= Spelling::kInContext;
    }
  }
  return {bits};
}

// ICU is asked about each character once, when a process first meets it.
inline Spelling SpellingOf(UChar32 c) {
  static std::array<std::atomic<uint64_t>, 0x20000> table;
  const auto place = static_cast<size_t>(c);
  if (place >= table.size()) return {Spelling::kInContext};
  uint64_t bits = table[place].load(std::memory_order_relaxed);
  if (bits == 0) [[unlikely]] {
    bits = AskIcu(c).bits;
    table[place].store(bits, std::memory_order_relaxed);
  }
  return {bits};
}

// Appends the first words of `text` from the table, and returns their size. It
// stops before one that needs ICU, and where the text has turned to ASCII.
size_t AppendFromTable(std::string_view text, std::string* out) {
  constexpr size_t kAsciiStretch = 24;
  constexpr size_t kGrowth = 256;
  constexpr uint64_t kMixed = Spelling::kLatin | Spelling::kLookAlike;
  char* bytes = out->data();
  size_t size = out->size();
  size_t room = size;
  size_t done = 0;  // The end of the last word, and its place in `out`.
  size_t done_size = size;
  size_t last_non_ascii = 0;
  uint64_t word_bits = 0;
  uint64_t last_class = 0;
  for (size_t i = 0;;) {
    if (i == text.size() || !IsWordByte(text[i])) {
      done = i;
      done_size = size;
      word_bits = 0;
      if (i == text.size() || i > last_non_ascii + kAsciiStretch) break;
    }
    if (!IsAsciiByte(text[i])) last_non_ascii = i;
    const Spelling spelling = SpellingOf(Next(text, &i));
    const uint64_t combining_class = spelling.combining_class();
    word_bits |= spelling.bits;
    if ((word_bits & Spelling::kInContext) != 0 ||
        (word_bits & kMixed) == kMixed ||
        (combining_class != 0 && combining_class < last_class)) {
      break;
    }
    last_class = combining_class;
    if (room < size + sizeof(spelling)) {
      out->resize(room = size + kGrowth);
      bytes = out->data();
    }
    std::memcpy(bytes + size, &spelling.bits, sizeof(spelling));
    size += spelling.size();
  }
  out->resize(done_size);
  return done;
}

size_t AsciiPrefixSize(std::string_view text) {
  constexpr size_t kStep = 32;
  size_t size = 0;
  while (size + kStep <= text.size() && IsAscii(text.substr(size, kStep))) {
    size += kStep;
  }
  while (size < text.size() && IsAsciiByte(text[size])) ++size;
  return size;
}

}  // namespace

std::string FoldCase(std::string_view text) {
  std::string folded;
  Fold(text, &folded);
  return folded;
}

Disguises Normalize(std::string_view text, std::string* out) {
  std::string shown;
  Disguises disguises = {.invisible = RewriteAsRead(&text, &shown)};
  std::string folded;
  out->clear();
  while (out->size() < kMaxNormalizedBytes) {
    // Only the words that hold non-ASCII bytes need any change.
    const size_t ascii = AsciiPrefixSize(text);
    if (ascii == text.size()) {
      *out += text;
      break;
    }
    size_t start = ascii;
    while (start > 0 && IsWordByte(text[start - 1])) --start;
    if (start == ascii && start > 0) --start;  // It may take an accent.
    out->append(text, 0, start);
    text.remove_prefix(start);

    size_t size = AppendFromTable(text, out);
    if (size == 0) {
      const std::string_view run(
          text.begin(), std::find_if_not(text.begin() + (ascii - start),
                                         text.end(), IsWordByte));
      AppendThroughIcu(run, &folded, &disguises, out);
      size = run.size();
    }
    text.remove_prefix(size);
  }
  return disguises;
}

Disguises NormalizeWithoutTable(std::string_view text, std::string* out) {
  std::string shown;
  Disguises disguises = {.invisible = RewriteAsRead(&text, &shown)};
  std::string folded;
  out->clear();
  AppendThroughIcu(text, &folded, &disguises, out);
  return disguises;
}

}  // namespace tamis
