#include "text/vectorizer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "util/buffer.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxGramWordBytes = 40;
constexpr size_t kGramsAtOnce = 7;

// Each family of features is mixed with its own number.
enum Family : uint64_t {
  kGram = 1,
  kTag,
  kFirst,
  kLast,
  kNegated,
  kCell,
  kSyllables
};

using Padded = std::array<uint64_t, 2>;
constexpr size_t kWidth = Tokenizer::kPadding;

// A fixed length spares the hash a branch that cannot be predicted.
// REQUIRES: kWidth bytes can be read, and `size` is no more than that.
inline Padded Pad(const char* bytes, size_t size) {
  static constexpr std::array<uint64_t, 4> kOnesThenZeros = {~uint64_t{0},
                                                             ~uint64_t{0}};
  Padded padded;
  Padded mask;
  std::memcpy(padded.data(), bytes, kWidth);
  std::memcpy(
      mask.data(),
      reinterpret_cast<const char*>(kOnesThenZeros.data()) + kWidth - size,
      kWidth);
  return {padded[0] & mask[0], padded[1] & mask[1]};
}

inline uint64_t HashToken(std::string_view token) {
  if (token.size() > kWidth) [[unlikely]] {
    return Hash(token);
  }
  return XXH3_64bits(Pad(token.data(), token.size()).data(), kWidth);
}

// A bit for each byte that starts a character.
inline uint64_t CharacterStarts(std::string_view word) {
  uint64_t starts = 0;
  for (size_t first = 0; first < word.size(); first += kWidth) {
    const Padded bytes = Pad(word.data() + first, kWidth);
    for (size_t i = 0; i < bytes.size(); ++i) {
      // The others are 10xxxxxx. The product gathers one bit from each byte.
      const uint64_t tops = (~bytes[i] | bytes[i] << 1) & 0x8080808080808080;
      starts |= tops * 0x2040810204081 >> 56 << (first + 8 * i);
    }
  }
  return starts & ((uint64_t{1} << word.size()) - 1);
}

// These two write each run of four characters in the word between '<'
// and '>', and return how many there are. A lone one says no more than the
// word, and does not count. They may write past the last.
size_t WriteGrams(std::string_view word, Padded* grams) {
  const uint64_t starts = CharacterStarts(word) | uint64_t{1} << word.size();
  const auto next = [](uint64_t bits) { return bits & (bits - 1); };
  uint64_t ends = next(next(next(starts)));
  if (ends == 0) return 0;
  using Wide = unsigned __int128;
  const auto between = [word](uint64_t start, uint64_t end) {
    const auto from = static_cast<size_t>(std::countr_zero(start));
    return Pad(word.data() + from,
               std::min(std::countr_zero(end) - from, kWidth));
  };
  grams[0] = std::bit_cast<Padded>(
      std::bit_cast<Wide>(between(starts, ends)) << 8 | '<');
  size_t count = 1;
  uint64_t from = starts;
  for (; (ends = next(ends)) != 0; from = next(from)) {
    grams[count++] = between(from, ends);
  }
  const size_t size =
      std::min(word.size() - std::countr_zero(from), kWidth - 1);
  grams[count] = std::bit_cast<Padded>(
      std::bit_cast<Wide>(Pad(word.data() + word.size() - size, size)) |
      Wide{'>'} << 8 * size);
  return count + 1;
}

inline size_t WriteAsciiGrams(std::string_view word, Padded* grams) {
  const auto four_from = [word](size_t i) {
    uint32_t bytes = 0;
    std::memcpy(&bytes, word.data() + i, sizeof(bytes));
    return bytes;
  };
  grams[0] = {four_from(0) << 8 | '<'};
  // Several at a time, so that the loop's end can be predicted.
  size_t done = 0;
  do {
    for (size_t i = 0; i < kGramsAtOnce; ++i, ++done) {
      grams[done + 1] = {four_from(done)};
    }
  } while (done + 3 < word.size());
  const size_t last = std::max<size_t>(word.size(), 3) - 3;
  grams[last + 1] = {(four_from(last) & 0xffffff) | '>' << 24};
  return (last + 2) & -static_cast<size_t>(word.size() >= 3);
}

// Korean puts its endings and particles on a word, so few words come twice.
inline bool IsKorean(std::string_view word) {
  const auto is_syllable = [](const char* bytes) {
    const int lead =
        static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]);
    return lead >= 0xeab0 && lead <= 0xed9e;  // From U+AC00 to U+D7BF.
  };
  return word.size() >= 3 &&
         (is_syllable(word.data()) || is_syllable(&word[word.size() - 3]));
}

// REQUIRES for these two: the word is valid UTF-8, as tokens are.
inline std::string_view FirstCharacter(std::string_view word) {
  const auto lead = static_cast<uint8_t>(word[0]);
  return {word.data(), static_cast<size_t>(std::max(std::countl_one(lead), 1))};
}

inline std::string_view LastCharacter(std::string_view word) {
  const char* start = &word.back();
  while ((*start & 0xc0) == 0x80) --start;
  return {start, word.end()};
}

// Its bytes as one number. REQUIRES: four bytes can be read.
inline uint64_t NumberOf(std::string_view character) {
  uint32_t bytes = 0;
  std::memcpy(&bytes, character.data(), sizeof(bytes));
  return bytes & ((uint64_t{1} << 8 * character.size()) - 1);
}

std::string NameIn(std::string_view field, std::string_view word) {
  return std::string(field).append(field.empty() ? "" : ":").append(word);
}

template <size_t kCount>
std::array<uint64_t, kCount> HashTokens(
    const std::array<std::string_view, kCount>& tokens) {
  std::array<uint64_t, kCount> hashes{};
  std::transform(tokens.begin(), tokens.end(), hashes.begin(), [](auto token) {
    const std::string padded =
        std::string(token).append(Tokenizer::kPadding, ' ');
    return HashToken({padded.data(), token.size()});
  });
  return hashes;
}

}  // namespace

SparseVector Vectorizer::FromText(std::string_view text, const Fields& tags,
                                  const Options& options) {
  Start(options, /*sections=*/false);
  Split(text, /*keep_punctuation=*/true);
  const size_t size = tokens_.size();
  const Lengths& lengths = options.lengths;
  const bool fine =
      options.ngrams >= 3 && size > 0 && size <= lengths.short_text;
  const uint64_t negations = fine ? Negations() : 0;
  const uint64_t negated = NegatedWords(negations, lengths.negation);
  const uint64_t reversed = NegatedWords(negations, lengths.reversal);
  size_t first = 0;
  for (uint64_t left = reversed; left != 0; left &= left - 1) {
    const auto word = static_cast<size_t>(std::countr_zero(left));
    AddRuns("", 1, std::exchange(first, word + 1), word);
  }
  AddRuns("", 1, first, size);
  syllables_ =
      options.syllables && options.ngrams >= 3 && tokens_.scripts().korean;
  // Pairs and triples end at a word that is read by its syllables.
  for (first = 0; first < size && options.ngrams >= 2;) {
    size_t last = syllables_ ? first : size;
    while (last < size && !IsReadBySyllables(last)) ++last;
    if (last > first) AddRuns("", 2, first, last);
    if (last > first && fine) AddRuns("", 3, first, last);
    if (last < size) AddSyllablePairs(last);
    first = last + 1;
  }
  if (fine) {
    AddCharacterGrams("", size, reversed);
    AddMarked(kFirst, "first", 0);
    if (reversed >> (size - 1) == 0) AddMarked(kLast, "last", size - 1);
    for (uint64_t left = negated; left != 0; left &= left - 1) {
      AddMarked(kNegated, "negated", std::countr_zero(left));
    }
  }
  AddSection(tags, kBody);
  FinishSection(kBody);
  SparseVector vector = Result();
  vector.fine = fine;
  return vector;
}

SparseVector Vectorizer::FromMail(const Fields& fields,
                                  const Options& options) {
  Start(options, /*sections=*/true);
  AddMailBody(fields.body);
  AddSection(fields, kBody);
  AddDisguises();
  FinishSection(kBody);
  AddSection(fields, kHeaders);
  AddDisguises();
  FinishSection(kHeaders);
  return Result();
}

void Vectorizer::Start(const Options& options, bool sections) {
  options_ = options;
  syllables_ = false;
  disguises_ = {};
  keys_.Start(options.bits, sections);
  names_.clear();
}

void Vectorizer::Split(std::string_view text, bool keep_punctuation) {
  tokens_.Split(Utf8Prefix(text, kMaxTextBytes), keep_punctuation);
  disguises_.invisible |= tokens_.disguises().invisible;
  disguises_.look_alike |= tokens_.disguises().look_alike;
  const size_t count = tokens_.size();
  GrowTo(count, &token_hashes_);
  uint64_t* hashes = token_hashes_.data();
  for (size_t i = 0; i < count; ++i) hashes[i] = HashToken(tokens_[i]);
}

// Adds every run of `length` tokens that lies within [first, last).
void Vectorizer::AddRuns(std::string_view field, size_t length, size_t first,
                         size_t last) {
  if (last < first + length) return;
  const size_t count = last - first - length + 1;
  const uint64_t* tokens = token_hashes_.data() + first;
  uint64_t* out = Extend(count);
  std::copy_n(tokens, count, out);
  for (size_t next = 1; next < length; ++next) {
    for (size_t i = 0; i < count; ++i) out[i] = Mix(out[i], tokens[i + next]);
  }
  if (!field.empty()) {
    const uint64_t seed = Hash(field);
    for (size_t i = 0; i < count; ++i) out[i] = Mix(seed, out[i]);
  }
  if (options_.names == Names::kNone) return;
  for (size_t i = first; i < first + count; ++i) {
    std::string& name = hash_names_.emplace_back(NameIn(field, tokens_[i]));
    for (size_t next = 1; next < length; ++next) {
      name.append(" ").append(tokens_[i + next]);
    }
  }
}

// `reversed` has a bit for each word whose grams are to be negated.
void Vectorizer::AddCharacterGrams(std::string_view field, size_t words,
                                   uint64_t reversed) {
  const bool ascii = tokens_.ascii();
  GrowTo(words * kMaxGramWordBytes + kGramsAtOnce, &grams_);
  Padded* const grams = grams_.data();
  const Names names = options_.names;
  size_t count = 0;
  for (size_t w = 0; w < words; ++w, reversed >>= 1) {
    const std::string_view word = tokens_[w];
    if (word.size() > kMaxGramWordBytes || IsReadBySyllables(w)) continue;
    const size_t first = count;
    count += ascii ? WriteAsciiGrams(word, grams + first)
                   : WriteGrams(word, grams + first);
    const bool negated = (reversed & 1) != 0;
    if (names == Names::kNone && !negated) [[likely]] {
      continue;
    }
    for (Padded& gram : std::span(grams + first, grams + count)) {
      const std::string_view bytes = BytesOf(gram);
      if (names == Names::kWords) {
        hash_names_.push_back(NameIn(negated ? "negated" : field, word));
      } else if (names == Names::kFeatures) {
        hash_names_.push_back(NameIn(negated ? "negated-part" : "part",
                                     bytes.substr(0, bytes.find('\0'))));
      }
      if (negated) gram[1] = ~gram[1];
    }
  }
  uint64_t* const out = Extend(count);
  for (size_t i = 0; i < count; ++i) {
    out[i] = Mix(kGram, XXH3_64bits(grams[i].data(), kWidth));
  }
}

inline bool Vectorizer::IsReadBySyllables(size_t word) const {
  return syllables_ && IsKorean(tokens_[word]);
}

// Writers differ on where spaces go, so the pairs reach across them.
void Vectorizer::AddSyllablePairs(size_t word) {
  const std::string_view text = tokens_[word];
  const auto for_each_pair = [&](auto visit) {
    std::string_view left = FirstCharacter(text);
    visit({"<   ", 1}, left);
    if (word > 0) visit(LastCharacter(tokens_[word - 1]), left);
    for (const char* next = left.end(); next < text.end(); next = left.end()) {
      const std::string_view right = FirstCharacter({next, text.end()});
      visit(std::exchange(left, right), right);
    }
    if (word + 1 < tokens_.size() && !IsReadBySyllables(word + 1)) {
      visit(left, FirstCharacter(tokens_[word + 1]));
    }
  };
  uint64_t* out = Extend(text.size() + 2);
  for_each_pair([&out](std::string_view left, std::string_view right) {
    *out++ = Mix(Mix(kSyllables, NumberOf(left)), NumberOf(right));
  });
  hash_count_ = static_cast<size_t>(out - hashes_.data());
  if (options_.names == Names::kNone) return;
  for_each_pair([&](std::string_view left, std::string_view right) {
    hash_names_.push_back(options_.names == Names::kWords
                              ? std::string(text)
                              : NameIn("syllables", left).append(right));
  });
}

void Vectorizer::AddMarked(uint64_t family, std::string_view mark,
                           size_t token) {
  *Extend(1) = Mix(family, token_hashes_[token]);
  if (options_.names == Names::kNone) return;
  const bool plain = options_.names == Names::kWords && family != kNegated;
  hash_names_.push_back(NameIn(plain ? "" : mark, tokens_[token]));
}

// A bit for each token that is one. REQUIRES: there are at most 64.
uint64_t Vectorizer::Negations() const {
  // "t" is what the tokenizer leaves of "n't".
  static const auto kNegations =
      HashTokens<12>({"not", "no", "t", "never", "nicht", "kein", "pas", "non",
                      "não", "не", "不", "没"});
  static const auto kMayNegate = [] {
    std::array<bool, 4096> may{};
    for (const uint64_t hash : kNegations) may[hash % may.size()] = true;
    return may;
  }();
  uint64_t negations = 0;
  for (size_t i = 0; i < tokens_.size(); ++i) {
    if (kMayNegate[token_hashes_[i] % kMayNegate.size()] &&
        std::ranges::count(kNegations, token_hashes_[i]) > 0) {
      negations |= uint64_t{1} << i;
    }
  }
  return negations;
}

// A bit for each word within `reach` of a negation, and in its clause.
uint64_t Vectorizer::NegatedWords(uint64_t negations, size_t reach) const {
  uint64_t negated = 0;
  for (uint64_t left = negations; left != 0; left &= left - 1) {
    const size_t first = std::countr_zero(left) + 1;
    for (size_t i = first; i < std::min(first + reach, tokens_.size()); ++i) {
      const char c = tokens_[i].front();
      if (c == '.' || c == ',' || c == '!') break;
      negated |= uint64_t{1} << i;
    }
  }
  return negated & ~negations;
}

void Vectorizer::AddMailBody(std::string_view body) {
  const Lengths& lengths = options_.lengths;
  Split(body, /*keep_punctuation=*/true);
  const size_t size = tokens_.size();
  if (options_.ngrams >= 3)
    AddCharacterGrams("", std::min(size, lengths.spelled_opening));
  const auto add = [this](size_t first, size_t last) {
    AddRuns("", 1, first, last);
    if (options_.ngrams >= 2) AddRuns("", 2, first, last);
  };
  if (size <= lengths.whole_body) return add(0, size);
  const size_t closing = size - lengths.closing;
  add(0, lengths.opening);
  add(closing, size);
  // Phrases are chosen by hash, not by place, so no amount of padding moves all
  // of a text out of sight, and near copies share their sample.
  const uint64_t share = (uint64_t{lengths.sampled / lengths.phrase} << 32) /
                         (closing - lengths.opening);
  const size_t limit = hash_count_ + 4 * lengths.sampled;
  for (size_t i = lengths.opening; i + 1 < closing && hash_count_ < limit;
       ++i) {
    if (Mix(token_hashes_[i], token_hashes_[i + 1]) >> 32 < share) {
      add(i, std::min(i + lengths.phrase, closing));
    }
  }
}

void Vectorizer::AddTag(std::string_view name, std::string_view text) {
  *Extend(1) = Mix(Hash(name, kTag), Hash(text));
  if (options_.names != Names::kNone)
    hash_names_.emplace_back(name).append("=").append(text);
}

void Vectorizer::AddDisguises() {
  if (disguises_.invisible) AddTag("disguise", "invisible");
  if (disguises_.look_alike) AddTag("disguise", "look-alike");
  disguises_ = {};
}

void Vectorizer::AddCell(std::string_view name, std::string_view text) {
  const uint64_t hash = Mix(Hash(name, kCell), Hash(text));
  for (size_t copy = 0; copy < options_.cell_copies; ++copy) {
    *Extend(1) = Mix(copy, hash);
    if (options_.names == Names::kNone) continue;
    hash_names_.emplace_back("[").append(name).append("]=").append(text);
  }
}

void Vectorizer::AddWords(const Fields::Field& field) {
  Split(field.text, /*keep_punctuation=*/false);
  AddRuns(field.name, 1, 0, tokens_.size());
  if (options_.ngrams >= 2) AddRuns(field.name, 2, 0, tokens_.size());
  if (options_.ngrams >= 3 && field.name == "subject") {
    AddCharacterGrams(field.name, tokens_.size());
  }
}

// Of the features from `first` on. Returns how many are left.
size_t Vectorizer::KeepAtMost(size_t limit, size_t first) {
  hash_count_ = first + std::min(limit, hash_count_ - first);
  if (options_.names != Names::kNone) hash_names_.resize(hash_count_);
  return hash_count_ - first;
}

void Vectorizer::AddSection(const Fields& fields, Section section) {
  size_t list_room = options_.lengths.list_headers;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Fields::Field field = fields[i];
    if (field.section != section) continue;
    const size_t first = hash_count_;
    const bool words = field.type == Fields::Type::kWords;
    const bool list =
        section == kHeaders &&
        (field.name == "header" && !words ? field.text : field.name)
            .starts_with("list-");
    if (list && list_room == 0) continue;
    if (words) {
      AddWords(field);
    } else if (field.type == Fields::Type::kTag) {
      AddTag(field.name, field.text);
    } else {
      AddCell(field.name, field.text);
    }
    if (list) {
      list_room -= KeepAtMost(list_room, first);
    } else if (section == kHeaders && words && field.name != "subject" &&
               field.name != "received") {
      KeepAtMost(options_.lengths.header, first);
    }
  }
}

uint64_t* Vectorizer::Extend(size_t count) {
  hash_count_ += count;
  GrowTo(hash_count_ + kMaxLanes, &hashes_);
  return hashes_.data() + hash_count_ - count;
}

void Vectorizer::FinishSection(Section section) {
  const uint64_t* const end = Extend(0);
  keys_.Add({hashes_.data(), end}, section);
  for (size_t i = 0; i < hash_names_.size(); ++i) {
    if (keys_.IsFirst(i)) names_.push_back(std::move(hash_names_[i]));
  }
  hash_count_ = 0;
  hash_names_.clear();
}

SparseVector Vectorizer::Result() const {
  SparseVector vector = keys_.vector();
  if (options_.exact_counts) {
    vector.repeats = {};
  } else {
    vector.counts = {};
  }
  return vector;
}

}  // namespace tamis
