#ifndef TAMIS_MAIL_HTML_KEYWORDS_H_
#define TAMIS_MAIL_HTML_KEYWORDS_H_

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

namespace tamis {

// Whether `text` is the lower-case `word`, in any case.
constexpr bool IsWord(std::string_view text, std::string_view word) {
  if (text.size() != word.size()) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool upper = text[i] >= 'A' && text[i] <= 'Z';
    if ((upper ? text[i] | 0x20 : text[i]) != word[i]) return false;
  }
  return true;
}

template <typename T>
using Keyword = std::pair<std::string_view, T>;

// A table of lower-case words that is built at compile time and ignores case.
// A page has a name to look up every few bytes.
template <typename T, size_t kCount>
class Keywords {
 public:
  constexpr explicit Keywords(const std::array<Keyword<T>, kCount>& words)
      : words_(words) {
    static_assert(kCount < 256);
    for (size_t i = 0; i < kCount; ++i) {
      size_t slot = FirstSlot(words[i].first);
      while (slots_[slot] != 0) slot = (slot + 1) % kSlots;
      slots_[slot] = static_cast<uint8_t>(i + 1);
    }
  }

  // Null if the word is not in the table.
  constexpr const T* Find(std::string_view word) const {
    if (word.empty()) return nullptr;
    for (size_t slot = FirstSlot(word); slots_[slot] != 0;
         slot = (slot + 1) % kSlots) {
      const Keyword<T>& entry = words_[slots_[slot] - 1];
      if (IsWord(word, entry.first)) return &entry.second;
    }
    return nullptr;
  }

 private:
  static constexpr size_t kSlots = std::bit_ceil(4 * kCount);

  static constexpr size_t FirstSlot(std::string_view word) {
    const auto letter = [word](size_t i) -> size_t { return word[i] & 0x1f; };
    return (word.size() * 131 + letter(0) * 37 + letter(word.size() / 2) * 11 +
            letter(word.size() - 1)) %
           kSlots;
  }

  std::array<Keyword<T>, kCount> words_;
  std::array<uint8_t, kSlots> slots_{};  // A place in words_, plus one.
};

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_KEYWORDS_H_
