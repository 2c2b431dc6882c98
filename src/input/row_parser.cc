#include "input/row_parser.h"

#include <algorithm>

#include "input/input.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

bool IsPadding(char c) { return c == ' ' || c == '\r'; }

// `line` with each \" as the "" of RFC 4180.
std::string DoubleEscapedQuotes(std::string_view line) {
  std::string doubled(line);
  for (size_t at = 0; (at = doubled.find('\\', at)) < doubled.size() - 1;
       at += 2) {
    if (doubled[at + 1] == '"') doubled[at] = '"';
  }
  return doubled;
}

}  // namespace

bool Row::blank() const {
  if (quoted && fields.size() == 1) return false;
  return error.ok() && std::ranges::all_of(fields, [](std::string_view field) {
           return Trim(field).empty();
         });
}

bool RowParser::Peek(Stream* stream, size_t offset, Row* row) {
  const std::optional<Stream::Line> line = stream->PeekLine(offset);
  if (!line) return false;
  row->fields.clear();
  row->error = absl::OkStatus();
  row->bytes = line->size;
  row->lines = 1;
  row->quoted = false;
  if (line->text.size() > kMaxDocumentBytes) {
    row->error = DocumentTooLarge();
  } else if (quotes_ && line->text.find('"') != std::string_view::npos) {
    ParseQuoted(stream, offset, row);
  } else {
    Split(line->text, row);
  }
  if (row->fields.size() > kMaxColumns) {
    row->error = OverLimit("it has more than {} columns", kMaxColumns);
  }
  return true;
}

void RowParser::Split(std::string_view line, Row* row) const {
  for (size_t end = 0;
       end != std::string_view::npos && row->fields.size() <= kMaxColumns;
       line.remove_prefix(end + 1)) {
    end = line.find(delimiter_);
    row->fields.push_back(line.substr(0, end));
  }
}

void RowParser::Restart(bool strict) {
  strict_ = strict;
  in_quotes_ = false;
  text_.clear();
  ends_.clear();
}

std::string_view RowParser::SkipPadding(std::string_view text) const {
  while (!text.empty() && IsPadding(text[0]) && text[0] != delimiter_) {
    text.remove_prefix(1);
  }
  return text;
}

// Moves the rest of a quoted field from `*line` to text_.
RowParser::Progress RowParser::TakeQuoted(std::string_view* line) {
  for (size_t quote = 0; (quote = line->find('"')) != std::string_view::npos;) {
    text_ += line->substr(0, quote);
    line->remove_prefix(quote + 1);
    const std::string_view rest = SkipPadding(*line);
    if (rest.empty() || rest[0] == delimiter_) {
      *line = rest;
      return Progress::kComplete;
    }
    if (line->starts_with('"')) {
      line->remove_prefix(1);
    } else if (strict_) {
      return Progress::kInvalid;
    }
    text_ += '"';
  }
  text_.append(*line).push_back('\n');
  return Progress::kOpen;
}

RowParser::Progress RowParser::Feed(std::string_view line) {
  for (;; line.remove_prefix(1)) {  // The delimiter.
    if (!in_quotes_) {
      line = SkipPadding(line);
      in_quotes_ = line.starts_with('"');
      if (in_quotes_) line.remove_prefix(1);
    }
    if (in_quotes_) {
      const Progress progress = TakeQuoted(&line);
      if (progress != Progress::kComplete) return progress;
      in_quotes_ = false;
    } else {
      std::string_view field = line.substr(0, line.find(delimiter_));
      line.remove_prefix(field.size());
      if (strict_ && field.find('"') != std::string_view::npos) {
        return Progress::kInvalid;
      }
      while (!field.empty() && IsPadding(field.back())) field.remove_suffix(1);
      text_ += field;
    }
    if (ends_.size() <= kMaxColumns) ends_.push_back(text_.size());
    if (line.empty()) return Progress::kComplete;
  }
}

// Sets the row's extent to the lines that were read.
RowParser::Progress RowParser::FeedRow(Stream* stream, size_t offset,
                                       bool backslashes, Row* row) {
  Restart(/*strict=*/true);
  met_backslash_quote_ = false;
  Progress progress = Progress::kOpen;
  row->bytes = row->lines = 0;
  while (progress == Progress::kOpen && row->bytes <= kMaxDocumentBytes) {
    const auto line = stream->PeekLine(offset + row->bytes);
    if (!line) break;
    progress =
        backslashes ? Feed(DoubleEscapedQuotes(line->text)) : Feed(line->text);
    met_backslash_quote_ |= line->text.find("\\\"") != std::string_view::npos;
    row->bytes += line->size;
    ++row->lines;
  }
  return progress;
}

// Only the strict mode notices a quote that was never closed, but it also
// rejects a quote inside an unquoted field, as in 5" disk. Such a row is read
// leniently, provided that it ends on its own line.
void RowParser::ParseQuoted(Stream* stream, size_t offset, Row* row) {
  const size_t line_bytes = row->bytes;
  Progress progress = FeedRow(stream, offset, /*backslashes=*/false, row);
  const bool stray_quote = progress == Progress::kInvalid && row->lines == 1;
  // Spark and MySQL write a quote inside quotes as \".
  if (progress != Progress::kComplete && met_backslash_quote_) {
    progress = FeedRow(stream, offset, /*backslashes=*/true, row);
  }
  if (progress != Progress::kComplete) {
    row->bytes = line_bytes;
    row->lines = 1;
  }
  if (progress != Progress::kComplete && stray_quote) {
    const std::string_view line = stream->PeekLine(offset)->text;
    // Many programs write tab-separated text with no quoting at all.
    if (delimiter_ == '\t') return Split(line, row);
    Restart(/*strict=*/false);
    progress = Feed(line);
  }
  if (progress != Progress::kComplete) {
    row->error = BadData(
        "a quote opens on this line and is not properly closed; double the "
        "quotes inside a quoted field, or give --no-quotes");
    return;
  }
  row->quoted = true;
  size_t start = 0;
  for (const size_t end : ends_) {
    row->fields.emplace_back(text_.data() + start, end - start);
    start = end;
  }
}

}  // namespace tamis
