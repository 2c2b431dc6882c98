#ifndef TAMIS_INPUT_LAYOUT_H_
#define TAMIS_INPUT_LAYOUT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "input/readers.h"

namespace tamis {

inline constexpr size_t kMaxTitleRows = 20;

// The columns to read, each by a name or a number.
struct ColumnNames {
  std::vector<std::string> text;  // None for a table.
  std::string label, id;
  std::vector<std::string> features, indicators;
};

// Those that the options name; else the model's, if the file `has` them; else
// "text", "label" and "id".
ColumnNames ChooseColumns(const InputOptions& options,
                          const std::function<bool(std::string_view)>& has);

// How a CSV or TSV file is laid out.
struct Layout {
  bool bare = false;  // It is `label<TAB>text` alone, with no columns.
  char delimiter = ',';
  bool quotes = true;
  char decimal_mark = '.';
  bool mark_is_settled = false;  // By more than the delimiter.

  // The title and header, which come before the rows.
  size_t skipped_bytes = 0;
  uint64_t skipped_lines = 0;

  std::vector<std::string> header;  // Empty if the file has none.
  std::vector<std::string> names;   // Of all columns, whether it has or not.
  std::vector<size_t> text;
  std::optional<size_t> label, id, weight;
  std::vector<size_t> indicators;
  // Whether each column is a cell of the document: of a table's row, or beside
  // a text.
  std::vector<bool> is_cell;
};

// Looks at the first rows, and skips nothing. There is no layout for an empty
// file.
absl::StatusOr<std::optional<Layout>> FindLayout(Stream* stream, Format format,
                                                 Emitter* out);

// The weight in a cell.
absl::StatusOr<double> ReadWeight(std::string_view cell, char decimal_mark);

// The error for a column that is not among `found`.
absl::Status NoSuchColumn(std::string_view wanted, std::string_view option,
                          const std::vector<std::string>& found);

// Whether two column names differ only in case and surrounding spaces.
bool SameName(std::string_view a, std::string_view b);

}  // namespace tamis

#endif  // TAMIS_INPUT_LAYOUT_H_
