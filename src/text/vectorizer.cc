#include "text/vectorizer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "util/coding.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kGramLength = 4;
constexpr size_t kMaxGramWordBytes = 40;
constexpr int kNegationReach = 8;

constexpr size_t kPhraseTokens = 6;
constexpr size_t kMailGramTokens = 16;

// Each family of features is mixed with its own number.
enum Family : uint64_t { kGram = 1, kTag, kFirst, kLast, kNegated };

// XXH3 of the token, padded with zeros to 16 bytes if it is shorter. The fixed
// length spares a branch on the length, which cannot be predicted.
inline uint64_t HashToken(std::string_view token) {
  constexpr size_t kWidth = Tokenizer::kPadding;
  if (token.size() > kWidth) [[unlikely]] {
    return Hash(token);
  }
  static constexpr std::array<uint64_t, 4> kOnesThenZeros = {~uint64_t{0},
                                                             ~uint64_t{0}};
  std::array<uint64_t, 2> padded;
  std::array<uint64_t, 2> mask;
  std::memcpy(padded.data(), token.data(), kWidth);
  std::memcpy(mask.data(),
              reinterpret_cast<const char*>(kOnesThenZeros.data()) + kWidth -
                  token.size(),
              kWidth);
  padded[0] &= mask[0];
  padded[1] &= mask[1];
  return XXH3_64bits(padded.data(), kWidth);
}

// Up to four characters, padded with zeros as HashToken() would.
using Padded = unsigned __int128;

// Visits each run of kGramLength characters in the word between '<' and '>',
// unless there is only one, which says no more than the word. `ascii` says that
// it is known to be that.
template <typename Visit>
void ForEachGram(std::string_view word, bool ascii, Visit visit) {
  if (word.size() + 2 <= kGramLength) return;
  if (ascii || IsAscii(word)) {
    const auto byte = [word](size_t i) {
      return uint32_t{static_cast<uint8_t>(word[i])};
    };
    uint32_t window = '<' << 8 | byte(0) << 16 | byte(1) << 24;
    for (size_t i = 2; i < word.size(); ++i)
      visit(window = window >> 8 | byte(i) << 24);
    return visit(window >> 8 | '>' << 24);
  }
  std::array<char, kMaxGramWordBytes + 2> edged{'<'};
  edged[1 + word.copy(&edged[1], word.size())] = '>';
  std::array<size_t, kMaxGramWordBytes + 3> starts;
  size_t characters = 0;
  for (size_t i = 0; i < word.size() + 2; ++i) {
    if ((edged[i] & 0xc0) != 0x80) starts[characters++] = i;
  }
  starts[characters] = word.size() + 2;
  for (size_t i = 0; characters > kGramLength && i + kGramLength <= characters;
       ++i) {
    Padded gram = 0;
    std::memcpy(&gram, &edged[starts[i]],
                std::min(starts[i + kGramLength] - starts[i], sizeof(gram)));
    visit(gram);
  }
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

template <typename T>
void GrowTo(size_t size, std::vector<T>* buffer) {
  if (buffer->size() < size) buffer->resize(size + size / 4);
}

}  // namespace

SparseVector Vectorizer::FromText(std::string_view text, const Fields& tags,
                                  const Options& options) {
  Start(options, /*sections=*/false);
  Split(text, /*keep_punctuation=*/true);
  const size_t size = tokens_.size();
  AddRuns("", 1, 0, size);
  if (options.ngrams >= 2) AddRuns("", 2, 0, size);
  if (options.ngrams >= 3 && size > 0 && size <= options.lengths.short_text) {
    AddRuns("", 3, 0, size);
    AddCharacterGrams("", size);
    AddMarked(kFirst, "first", 0);
    AddMarked(kLast, "last", size - 1);
    AddNegatedWords();
  }
  AddSection(tags, kBody);
  FinishSection(kBody);
  return Result(key_count_);
}

SparseVector Vectorizer::FromMail(const Fields& fields,
                                  const Options& options) {
  Start(options, /*sections=*/true);
  AddMailBody(fields.body);
  AddSection(fields, kBody);
  AddDisguises();
  FinishSection(kBody);
  const size_t body_size = key_count_;
  AddSection(fields, kHeaders);
  AddDisguises();
  FinishSection(kHeaders);
  return Result(body_size);
}

void Vectorizer::Start(const Options& options, bool sections) {
  options_ = options;
  sections_ = sections;
  disguises_ = {};
  key_count_ = 0;
  repeat_count_ = 0;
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

void Vectorizer::AddCharacterGrams(std::string_view field, size_t words) {
  if (words == 0) return;
  const std::string_view last = tokens_[words - 1];
  const bool ascii = IsAscii({tokens_[0].data(), last.data() + last.size()});
  const bool naming = options_.names != Names::kNone;
  uint64_t* out = Extend(words * kMaxGramWordBytes);
  const uint64_t* const end = out + words * kMaxGramWordBytes;
  for (size_t w = 0; w < words; ++w) {
    const std::string_view token = tokens_[w];
    if (token.size() > kMaxGramWordBytes) continue;
    ForEachGram(token, ascii, [&](Padded gram) {
      *out++ = Mix(kGram, XXH3_64bits(&gram, sizeof(gram)));
      if (!naming) [[likely]]
        return;
      const std::string_view bytes = BytesOf(gram);
      hash_names_.push_back(
          options_.names == Names::kWords
              ? NameIn(field, token)
              : NameIn("part", bytes.substr(0, bytes.find('\0'))));
    });
  }
  hash_count_ -= static_cast<size_t>(end - out);
}

void Vectorizer::AddMarked(uint64_t family, std::string_view mark,
                           size_t token) {
  *Extend(1) = Mix(family, token_hashes_[token]);
  if (options_.names == Names::kNone) return;
  const bool plain = options_.names == Names::kWords && family != kNegated;
  hash_names_.push_back(NameIn(plain ? "" : mark, tokens_[token]));
}

// Marks the words between a negation and the end of its clause.
void Vectorizer::AddNegatedWords() {
  // "t" is what the tokenizer leaves of "n't".
  static const auto kNegations =
      HashTokens<12>({"not", "no", "t", "never", "nicht", "kein", "pas", "non",
                      "não", "не", "不", "没"});
  static const auto kMayNegate = [] {
    std::array<bool, 512> may{};
    for (const uint64_t hash : kNegations) may[hash % may.size()] = true;
    return may;
  }();
  int reach = 0;
  for (size_t i = 0; i < tokens_.size(); ++i) {
    const char first = tokens_[i].front();
    if (kMayNegate[token_hashes_[i] % kMayNegate.size()] &&
        std::ranges::count(kNegations, token_hashes_[i]) > 0) {
      reach = kNegationReach;
    } else if (reach > 0 && (first == '.' || first == ',' || first == '!')) {
      reach = 0;
    } else if (reach > 0) {
      --reach;
      AddMarked(kNegated, "negated", i);
    }
  }
}

void Vectorizer::AddMailBody(std::string_view body) {
  const Lengths& lengths = options_.lengths;
  Split(body, /*keep_punctuation=*/true);
  const size_t size = tokens_.size();
  if (options_.ngrams >= 3)
    AddCharacterGrams("", std::min(size, kMailGramTokens));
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
  const uint64_t share = (uint64_t{lengths.sampled / kPhraseTokens} << 32) /
                         (closing - lengths.opening);
  const size_t limit = hash_count_ + 4 * lengths.sampled;
  for (size_t i = lengths.opening; i + 1 < closing && hash_count_ < limit;
       ++i) {
    if (Mix(token_hashes_[i], token_hashes_[i + 1]) >> 32 < share) {
      add(i, std::min(i + kPhraseTokens, closing));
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

void Vectorizer::AddSection(const Fields& fields, Section section) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const Fields::Field field = fields[i];
    if (field.section != section) continue;
    if (field.type == Fields::Type::kTag) {
      AddTag(field.name, field.text);
      continue;
    }
    Split(field.text, /*keep_punctuation=*/false);
    AddRuns(field.name, 1, 0, tokens_.size());
    if (options_.ngrams >= 2) AddRuns(field.name, 2, 0, tokens_.size());
    if (options_.ngrams >= 3 && field.name == "subject") {
      AddCharacterGrams(field.name, tokens_.size());
    }
  }
}

uint64_t* Vectorizer::Extend(size_t count) {
  hash_count_ += count;
  GrowTo(hash_count_, &hashes_);
  return hashes_.data() + hash_count_ - count;
}

// Cuts the pending hashes to keys, appends the distinct ones to keys_, and
// counts them.
void Vectorizer::FinishSection(Section section) {
  const size_t count = std::exchange(hash_count_, 0);
  // A sparse set makes its one branch predictable.
  const size_t slots = std::bit_ceil(count * (count <= 512 ? 6 : 2) + 1);
  GrowTo(slots, &seen_);
  GrowTo(slots + 1, &places_);  // The last takes the writes that do not count.
  GrowTo(count, &met_again_);
  GrowTo(key_count_ + count, &keys_);
  std::fill_n(seen_.begin(), slots, 0);

  const int shift = 64 - options_.bits;
  const uint32_t kept_bits = sections_ ? ~uint32_t{1} : ~uint32_t{0};
  const uint64_t* const hashes = hashes_.data();
  uint32_t* const keys = keys_.data();
  const size_t first = key_count_;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t key =
        (static_cast<uint32_t>(hashes[i] >> shift) & kept_bits) | section;
    keys[first + i] = key == 0 ? 2 : key;
  }

  uint32_t* const seen = seen_.data();
  uint32_t* const places = places_.data();
  uint32_t* const met_again = met_again_.data();
  const bool naming = options_.names != Names::kNone;
  size_t size = first;
  for (size_t i = first; i < first + count; ++i) {
    const uint32_t key = keys[i];
    size_t slot = (key >> 1) & (slots - 1);
    while (std::min(seen[slot], seen[slot] ^ key) != 0)
      slot = (slot + 1) & (slots - 1);
    const size_t fresh = seen[slot] == 0 ? 1 : 0;
    seen[slot] = key;
    places[slots - fresh * (slots - slot)] = static_cast<uint32_t>(size);
    met_again[i - size] = static_cast<uint32_t>(slot);
    keys[size] = key;
    size += fresh;
    if (naming && fresh != 0) [[unlikely]] {
      names_.push_back(std::move(hash_names_[i - first]));
    }
  }
  hash_names_.clear();
  key_count_ = size;
  CountRepeats(first, first + count - size);
}

// Counts the keys from `first` on, given that many of met_again_.
void Vectorizer::CountRepeats(size_t first, size_t repetitions) {
  GrowTo(key_count_, &counts_);
  GrowTo(repeat_count_ + repetitions, &repeats_);
  uint32_t* const counts = counts_.data();
  std::fill(counts + first, counts + key_count_, 1);
  size_t repeated = 0;
  for (size_t i = 0; i < repetitions; ++i) {
    const uint32_t place = places_[met_again_[i]];
    met_again_[repeated] = place;
    repeated += ++counts[place] == 2 ? 1 : 0;
  }
  for (const uint32_t place : std::span(met_again_).first(repeated)) {
    repeats_[repeat_count_++] = {std::min(counts[place], Repeat::kMaxCount),
                                 place};
  }
}

SparseVector Vectorizer::Result(size_t body_size) const {
  SparseVector vector{.keys = {keys_.data(), key_count_},
                      .body_size = body_size};
  if (options_.exact_counts) {
    vector.counts = {counts_.data(), key_count_};
  } else {
    vector.repeats = {repeats_.data(), repeat_count_};
  }
  return vector;
}

}  // namespace tamis
