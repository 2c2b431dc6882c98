#ifndef TAMIS_OUTPUT_RESULT_TABLE_H_
#define TAMIS_OUTPUT_RESULT_TABLE_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "input/input.h"
#include "tamis/result.h"

namespace tamis {

// Appends a field of CSV or TSV that Tamis reads back as `text`. Unless `raw`,
// text that a spreadsheet would run gets an apostrophe. Returns whether it did.
bool AppendSpreadsheetCell(std::string_view text, char delimiter, bool raw,
                           std::string* out);

// Formats one line for each scored item.
class ResultTable {
 public:
  enum class Style { kTsv, kCsv, kJsonl };

  // Unless `raw_cells`, text that a spreadsheet would run gets an apostrophe.
  // With `top`, each line has that many of the most probable labels.
  // Several labels share a cell, as `inputs` would have them.
  ResultTable(Style style, bool raw_cells, const InputOptions& inputs,
              size_t top = 0)
      : style_(style),
        raw_cells_(raw_cells),
        multi_label_(inputs.labels == InputOptions::Labels::kAny),
        label_separator_(inputs.label_separator),
        top_(top) {}

  // Call once, first. The input's columns that are kept are those of `first`.
  void AppendHeader(const Item& first, std::string* out);

  // Fails if the item has a kept column that the header lacks.
  absl::Status CheckColumns(const Item& item) const;

  // `result` is used only if `error` is OK. Thread-safe.
  void AppendRow(const Item& item, const absl::Status& error,
                 const Result& result, std::string* out) const;

  uint64_t defused_cells() const { return defused_; }

 private:
  void AppendCell(std::string_view text, bool first, std::string* out) const;
  void AppendLabel(std::string_view label, std::optional<double> probability,
                   std::string* out) const;
  void AppendJson(const Item& item, const absl::Status& error,
                  const Result& result, std::string* out) const;
  std::string FreeName(std::string name, const Item& item) const;
  bool IsInOrder(const Item& item) const;

  const Style style_;
  const bool raw_cells_;
  const bool multi_label_;
  const std::string label_separator_;
  const size_t top_;
  std::vector<std::string> kept_;
  absl::flat_hash_map<std::string, size_t> places_;  // In kept_.
  mutable std::atomic<uint64_t> defused_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_OUTPUT_RESULT_TABLE_H_
