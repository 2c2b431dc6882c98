// CSV, and TSV with columns.

#include <algorithm>

#include "input/formulas.h"
#include "input/label_cells.h"
#include "input/layout.h"
#include "input/readers.h"
#include "input/row_parser.h"
#include "input/survey_headings.h"
#include "text/numbers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Files that were joined together repeat their header.
bool RepeatsHeader(const Row& row, const Layout& layout) {
  return layout.header.size() > 1 &&
         std::ranges::equal(row.fields, layout.header, SameName);
}

absl::Status CheckWidth(const Row& row, const Layout& layout,
                        const InputOptions& options) {
  const size_t width = layout.names.size();
  // Missing fields could be taken for empty labels.
  const size_t needed =
      options.table || (options.need_labels &&
                        options.labels == InputOptions::Labels::kAny)
          ? width
          : std::ranges::max(layout.text) + 1;
  if (row.fields.size() < needed) {
    return BadData("it has only {} of the {} fields", row.fields.size(), width);
  }
  for (size_t i = width; i < row.fields.size(); ++i) {
    if (Trim(row.fields[i]).empty()) continue;
    return BadData(
        "it has {} fields, not {}; put quotes round a text with '{}'",
        row.fields.size(), width,
        layout.delimiter == '\t' ? "<TAB>" : std::string(1, layout.delimiter));
  }
  return absl::OkStatus();
}

// Tells, once, of a mark that was only guessed to group thousands.
void NoteGuessedMark(const Item& item, Layout* layout, Emitter* out) {
  const char grouping = layout->decimal_mark == '.' ? ',' : '.';
  for (const Cell& cell : item.cells) {
    if (layout->mark_is_settled) return;
    if (cell.value.find(grouping) == std::string::npos ||
        !IsAmbiguousNumber(cell.value))
      continue;
    layout->mark_is_settled = true;
    out->Note(fmt::format(
        "{}, line {}: '{}' in column '{}' is read as {}, and others like it "
        "alike; if that is wrong, give --decimal-mark {}",
        out->path(), item.line, cell.value, cell.column,
        PlainNumber(cell.value, layout->decimal_mark).value_or(""),
        grouping == ',' ? "comma" : "point"));
  }
}

void Fill(const Row& row, const Layout& layout, const InputOptions& options,
          Item* item) {
  const auto field = [&row](size_t i) {
    return i < row.fields.size() ? row.fields[i] : std::string_view();
  };
  if (layout.label) item->label = field(*layout.label);
  if (layout.id) item->id = Trim(field(*layout.id));
  for (size_t i = 0; i < layout.text.size(); ++i) {
    item->content.append(i > 0 ? "\n" : "").append(field(layout.text[i]));
  }
  if (options.table) item->type = Document::Type::kRow;
  for (const size_t i : layout.indicators) {
    const absl::StatusOr<bool> has = ReadIndicator(layout.names[i], field(i));
    item->error.Update(has.status());
    if (has.value_or(false)) item->labels.push_back(layout.names[i]);
  }
  if (layout.weight) {
    const absl::StatusOr<double> weight =
        ReadWeight(field(*layout.weight), layout.decimal_mark);
    item->error.Update(weight.status());
    item->weight = weight.value_or(1);
  }
  if (!options.table && !options.keep_columns &&
      options.feature_columns.empty() &&
      options.model_feature_columns.empty()) {
    return;
  }
  std::vector<Cell> cells = std::move(item->spare_cells);
  size_t count = 0;
  for (size_t i = 0; i < layout.names.size(); ++i) {
    const std::string& name = layout.names[i];
    if (options.keep_columns) {
      const bool headed = i < layout.header.size() && !layout.header[i].empty();
      item->columns.push_back(
          {headed ? layout.header[i] : name, std::string(field(i))});
    }
    if (layout.is_cell[i]) {
      Cell& cell = count < cells.size() ? cells[count] : cells.emplace_back();
      ++count;
      if (cell.column != name) cell.column = name;
      cell.value = field(i);
      cell.decimal_mark = layout.decimal_mark;
    }
  }
  cells.resize(count);
  item->cells = std::move(cells);
}

}  // namespace

absl::Status ReadRows(Stream* stream, Format format, Emitter* out) {
  TAMIS_ASSIGN_OR_RETURN(std::optional<Layout> layout,
                         FindLayout(stream, format, out));
  if (!layout) return absl::OkStatus();
  stream->Skip(layout->skipped_bytes);
  if (layout->bare) {
    return ReadLines(stream, Format::kTsv, out, layout->skipped_lines + 1);
  }

  const InputOptions& options = out->options();
  // A single column has no delimiter, so its texts need no quotes.
  RowParser parser(layout->names.size() == 1 && !out->is_sheet()
                       ? '\x1f'
                       : layout->delimiter,
                   layout->quotes);
  Row row;
  // How many more rows could be a survey's headings.
  int headings = layout->header.empty() ? 0 : kMaxSurveyHeadings;
  for (uint64_t line = layout->skipped_lines + 1; parser.Peek(stream, 0, &row);
       line += out->is_sheet() ? 1 : row.lines) {
    for (std::string_view& field : row.fields) field = Undefused(field);
    const bool blank = row.blank();
    if (out->is_sheet()) row.fields.resize(layout->names.size());
    if (RepeatsHeader(row, *layout)) {
      headings = kMaxSurveyHeadings;
    } else if (!blank && headings > 0 && row.error.ok() &&
               IsSurveyHeading(layout->header, row.fields,
                               stream->buffered().substr(row.bytes))) {
      --headings;
      out->Note(
          fmt::format("{}: line {} is a survey's heading, and not an answer",
                      out->path(), line));
    } else if (!blank) {
      headings = 0;
      Item* item = out->Begin(line);
      item->error =
          row.error.ok() ? CheckWidth(row, *layout, options) : row.error;
      Fill(row, *layout, options, item);
      NoteGuessedMark(*item, &*layout, out);
      TAMIS_RETURN_IF_ERROR(out->Emit());
    }
    if (row.error.ok()) {
      stream->Skip(row.bytes);
    } else {
      stream->SkipLine(stream->PeekLine(0).value_or(Stream::Line{}));
      row.lines = 1;
    }
  }
  return stream->status();
}

}  // namespace tamis
