#ifndef TAMIS_TEXT_TOKENIZER_H_
#define TAMIS_TEXT_TOKENIZER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/normalizer.h"

namespace tamis {

// Splits text into lower-case tokens. After normalisation (normalizer.h), a
// word is a run of ASCII letters, digits and non-ASCII bytes; a run of other
// printable ASCII is a punctuation token. The widest SIMD instructions of the
// CPU are chosen at run time.
//
// Buffers are reused from one text to the next. Not thread-safe.
class Tokenizer {
 public:
  // This many bytes can be read from the start of any token.
  static constexpr size_t kPadding = 16;

  // What a text has beside ASCII.
  struct Scripts {
    bool korean =
        false;  // A syllable from U+AC00 to U+D77F, which is all but a few.
    bool other = false;
  };

  // Replaces the tokens with those of `text`, which is under 64 MiB.
  void Split(std::string_view text, bool keep_punctuation);

  size_t size() const { return size_; }
  std::string_view operator[](size_t i) const {
    return {folded_.data() + starts_[i], ends_[i] - starts_[i]};
  }

  bool ascii() const { return ascii_; }         // Whether the last text was.
  Scripts scripts() const { return scripts_; }  // Of the tokens.

  // What the normaliser found in the last text.
  Disguises disguises() const { return disguises_; }

 private:
  size_t Take(std::string_view text);

  std::string normalized_;
  std::vector<char> folded_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> ends_;
  size_t size_ = 0;
  bool ascii_ = true;
  Scripts scripts_;
  Disguises disguises_;
};

}  // namespace tamis

#endif  // TAMIS_TEXT_TOKENIZER_H_
