#ifndef TAMIS_DOCUMENT_H_
#define TAMIS_DOCUMENT_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tamis {

// Larger texts are refused, and only this much of a message is read.
inline constexpr size_t kMaxDocumentBytes = size_t{64} << 20;

// One value in a row of a table, or beside a text. An empty value is a missing
// one.
struct Cell {
  std::string column;
  std::string value;
  // '.' or ',' if the value is known to be written so; 0 for the model's.
  char decimal_mark = 0;
};

// Something to score or learn. A Document refers to the caller's bytes, which
// must outlive the call that it is passed to.
struct Document {
  enum class Type { kText, kMail, kRow };

  // UTF-8 text. With an `id`, learning it twice counts once. Without, it is an
  // observation and counts each time.
  static Document Text(std::string_view text, std::string_view id = {}) {
    return {Type::kText, text, {}, id};
  }

  // A text with categories or numbers beside it, which count apart from its
  // words.
  static Document TextAndCells(std::string_view text,
                               std::span<const Cell> cells,
                               std::string_view id = {}) {
    return {Type::kText, text, cells, id};
  }

  // A raw RFC 5322 message, with any line ends. Its content identifies it; `id`
  // is only a name by which it can be forgotten.
  static Document Mail(std::string_view message, std::string_view id = {}) {
    return {Type::kMail, message, {}, id};
  }

  // A row for a table model. `id` works as it does for text.
  static Document Row(std::span<const Cell> cells, std::string_view id = {}) {
    return {Type::kRow, {}, cells, id};
  }

  Type type = Type::kText;
  std::string_view content;
  std::span<const Cell> cells;
  std::string_view id;
};

}  // namespace tamis

#endif  // TAMIS_DOCUMENT_H_
