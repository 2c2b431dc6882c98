#include "input/row_parser.h"

#include <csv.h>

#include <algorithm>

#include "input/input.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// `line` with each \" as the "" that libcsv knows.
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

RowParser::RowParser(char delimiter, bool quotes)
    : delimiter_(delimiter),
      quotes_(quotes),
      parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(delimiter));
  csv_set_space_func(parser_.get(),
                     [](unsigned char c) { return c == ' ' ? 1 : 0; });
  csv_set_blk_size(parser_.get(), size_t{1} << 20);  // It grows by this much.
}

RowParser::~RowParser() { csv_free(parser_.get()); }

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
  csv_set_opts(parser_.get(), 0);
  csv_fini(parser_.get(), nullptr, nullptr, nullptr);
  csv_set_opts(parser_.get(), strict ? CSV_STRICT : 0);
  text_.clear();
  ends_.clear();
  complete_ = false;
}

RowParser::Progress RowParser::Feed(std::string_view text) {
  const auto on_field = [](void* bytes, size_t size, void* data) {
    auto* self = static_cast<RowParser*>(data);
    if (self->ends_.size() > kMaxColumns) return;
    self->text_.append(static_cast<const char*>(bytes), size);
    self->ends_.push_back(self->text_.size());
  };
  const auto on_row = [](int, void* data) {
    static_cast<RowParser*>(data)->complete_ = true;
  };
  for (const std::string_view piece : {text, std::string_view("\n")}) {
    if (csv_parse(parser_.get(), piece.data(), piece.size(), on_field, on_row,
                  this) != piece.size()) {
      return Progress::kInvalid;
    }
  }
  return complete_ ? Progress::kComplete : Progress::kOpen;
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

// Only libcsv's strict mode notices a quote that was never closed, but it also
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
