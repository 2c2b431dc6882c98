// A row of a table, as models and lessons hold it: "column\0value\0" for each
// cell that is not missing, in the order of the folded column names.

#ifndef TAMIS_TEXT_ROW_H_
#define TAMIS_TEXT_ROW_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tamis/document.h"
#include "tamis/options.h"
#include "util/strings.h"

namespace tamis {

inline constexpr size_t kMaxCellBytes = 4096;

// Makes rows of cells. It works out what their columns are only when those
// differ from the last row's. Not thread-safe.
class RowEncoder {
 public:
  // Replaces `*row`. Column names are trimmed and lower-cased, values trimmed,
  // and numbers written plainly, for PlainValue().
  absl::Status Encode(std::span<const Cell> cells, const ModelOptions& options,
                      std::string* row);

 private:
  enum class Role { kFree, kCategorical, kNumeric, kIgnored };
  struct Column {
    size_t cell;
    std::string written, folded;
    Role role;
    absl::Status problem;  // With its name.
  };

  void Plan(std::span<const Cell> cells, const ModelOptions& options);
  static absl::Status AppendValue(const Column& column, std::string_view value,
                                  char decimal_mark, std::string* row);

  std::vector<Column> columns_;  // In the order of their folded names.
  // The options that their roles came from.
  std::vector<std::string> categorical_, numeric_, ignored_;
};

// Calls visit(column, value) for each cell.
template <typename Visit>
void ForEachCell(std::string_view row, Visit visit) {
  while (!row.empty()) {
    const std::string_view column = TakeUntil(&row, '\0');
    visit(column, TakeUntil(&row, '\0'));
  }
}

// Equal for values that are one category: those that differ only in case, width
// or the way an accent is written.
std::string CategoryKey(std::string_view value);

// Whether a column is Gaussian, when `numbers` of its `cells` are numbers. A
// few stray words count as missing.
bool IsNumericColumn(std::string_view column, double numbers, double cells,
                     const ModelOptions& options);

}  // namespace tamis

#endif  // TAMIS_TEXT_ROW_H_
