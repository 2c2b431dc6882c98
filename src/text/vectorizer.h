#ifndef TAMIS_TEXT_VECTORIZER_H_
#define TAMIS_TEXT_VECTORIZER_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/field.h"
#include "text/key_collector.h"
#include "text/sparse_vector.h"
#include "text/tokenizer.h"

namespace tamis {

// Text past this many bytes of one document is not read.
inline constexpr size_t kMaxTextBytes = size_t{2} << 20;

// Turns text into hashed features. Buffers are reused from one document to the
// next, so a result is valid until the next call. Not thread-safe.
class Vectorizer {
 public:
  // What names() is to hold. Naming is much slower.
  enum class Names {
    kNone,
    kFeatures,
    kWords,  // A piece of a word goes under the word's name, so names repeat.
  };

  // How much of a document gives features, in tokens.
  struct Lengths {
    // Triples, character 4-grams and negation help texts up to this long. In
    // longer ones they cost most and dilute the words.
    size_t short_text;  // At most 64.
    size_t negation;    // How far a negation reaches.
    // Both ends of a longer mail body than `whole_body` are read in full, so
    // that padding on one side hides nothing. Phrases are sampled between them.
    size_t whole_body, opening, closing, sampled, phrase;
    size_t spelled_opening;  // This much of a body gives character 4-grams.
    // These two are in features. A header's words come together, so they are
    // one piece of evidence however many they are, and so are all List-*
    // headers. Subject and Received have no limit.
    size_t header = SIZE_MAX, list_headers = SIZE_MAX;
    // In a short text, this many words after a negation, and their 4-grams,
    // count only in a negated form. So "not great" has nothing of "great".
    size_t reversal = 0;
  };

  struct Options {
    Lengths lengths;
    // 1: words. 2: and pairs. 3: and, where a text is short or begins, the
    // finer features, such as triples and character 4-grams.
    int ngrams = 3;
    int bits = 32;
    bool exact_counts = false;  // Whether to give `counts`, or `repeats`.
    Names names = Names::kNone;
    size_t cell_copies = 1;  // As in Recipe.
    // Whether, with `ngrams` 3, a Korean word in running text gives its pairs
    // of syllables in place of pairs of words, triples and 4-grams.
    bool syllables = true;
  };

  // The features of running text and of any `tags` on it, in one section.
  SparseVector FromText(std::string_view text, const Fields& tags,
                        const Options& options);

  // The features of a message, in two sections.
  SparseVector FromMail(const Fields& fields, const Options& options);

  // What each key of the last result stood for before hashing.
  const std::vector<std::string>& names() const { return names_; }

 private:
  // Up to 16 bytes of text, and zeros after them.
  using Padded = std::array<uint64_t, 2>;

  void Start(const Options& options, bool sections);
  void Split(std::string_view text, bool keep_punctuation);
  void AddRuns(std::string_view field, size_t length, size_t first,
               size_t last);
  void AddCharacterGrams(std::string_view field, size_t words,
                         uint64_t reversed = 0);
  bool IsReadBySyllables(size_t word) const;
  void AddSyllablePairs(size_t word);
  void AddMarked(uint64_t family, std::string_view mark, size_t token);
  uint64_t Negations() const;
  uint64_t NegatedWords(uint64_t negations, size_t reach) const;
  void AddMailBody(std::string_view body);
  void AddTag(std::string_view name, std::string_view text);
  void AddCell(std::string_view name, std::string_view text);
  void AddDisguises();
  void AddWords(const Fields::Field& field);
  size_t KeepAtMost(size_t limit, size_t first);
  void AddSection(const Fields& fields, Section section);
  uint64_t* Extend(size_t count);
  void FinishSection(Section section);
  SparseVector Result() const;

  Options options_;
  Tokenizer tokens_;
  bool syllables_ = false;  // Whether any of the tokens may be read by them.
  Disguises disguises_;
  std::vector<uint64_t> token_hashes_;

  // The current section's features, with their repeats.
  std::vector<uint64_t> hashes_;
  size_t hash_count_ = 0;
  std::vector<std::string> hash_names_;

  std::vector<Padded> grams_;
  KeyCollector keys_;
  std::vector<std::string> names_;
};

}  // namespace tamis

#endif  // TAMIS_TEXT_VECTORIZER_H_
