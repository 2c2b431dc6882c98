#ifndef TAMIS_TEXT_NORMALIZER_H_
#define TAMIS_TEXT_NORMALIZER_H_

#include <string>
#include <string_view>

namespace tamis {

// One character can become eighteen. Text that grows past this is cut short.
inline constexpr size_t kMaxNormalizedBytes = size_t{4} << 20;

// Ways of writing a word so that a reader sees it and a filter does not.
struct Disguises {
  bool invisible = false;   // An invisible character inside a Latin word.
  bool look_alike = false;  // Greek or Cyrillic letters inside a Latin word.
};

// Rewrites UTF-8 `text` so that its tokens can be found from single bytes:
//  - words as they are read on a screen (reading_order.h);
//  - NFKC with case folding, which also drops invisible characters;
//  - spaces around emoji, symbols, non-ASCII punctuation and each character of
//    a script that is written without spaces, so that each is a word;
//  - curly quotes become straight ones, and invalid bytes become spaces;
//  - look-alike letters in a Latin word become the letters they imitate.
Disguises Normalize(std::string_view text, std::string* out);

// The same, but for the case of ASCII letters, with all of `text` put through
// ICU. Normalize() looks up most characters in a table, and this is its oracle.
Disguises NormalizeWithoutTable(std::string_view text, std::string* out);

// Only NFKC with case folding.
std::string FoldCase(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_TEXT_NORMALIZER_H_
