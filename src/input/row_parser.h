#ifndef TAMIS_INPUT_ROW_PARSER_H_
#define TAMIS_INPUT_ROW_PARSER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "input/stream.h"

namespace tamis {

struct Row {
  // Whether it has no value. pandas writes an empty one on its own as "".
  bool blank() const;

  std::vector<std::string_view> fields;  // Valid until the next is parsed.
  bool quoted = false;
  absl::Status error;
  size_t bytes = 0;
  uint64_t lines = 0;
};

// Splits delimited text into rows. A row with a bad quote is an error that
// takes up its first line only, so the rows after it are not lost.
class RowParser {
 public:
  RowParser(char delimiter, bool quotes)
      : delimiter_(delimiter), quotes_(quotes) {}

  // Parses the row that starts `offset` bytes into the stream, and skips
  // nothing. Returns false at the end.
  bool Peek(Stream* stream, size_t offset, Row* row);

 private:
  enum class Progress { kOpen, kComplete, kInvalid };

  void Split(std::string_view line, Row* row) const;
  void Restart(bool strict);
  std::string_view SkipPadding(std::string_view text) const;
  Progress TakeQuoted(std::string_view* line);
  Progress Feed(std::string_view line);
  Progress FeedRow(Stream* stream, size_t offset, bool backslashes, Row* row);
  void ParseQuoted(Stream* stream, size_t offset, Row* row);

  const char delimiter_;
  const bool quotes_;
  std::string text_;          // The fields of the row in hand, end to end.
  std::vector<size_t> ends_;  // Of each in text_.
  bool strict_ = true;        // Whether a stray quote is invalid, or else text.
  bool in_quotes_ = false;
  bool met_backslash_quote_ = false;  // In the row in hand.
};

}  // namespace tamis

#endif  // TAMIS_INPUT_ROW_PARSER_H_
