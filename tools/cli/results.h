// The options of the commands that print a table of results.

#ifndef TAMIS_TOOLS_CLI_RESULTS_H_
#define TAMIS_TOOLS_CLI_RESULTS_H_

#include "cli/command.h"
#include "output/result_table.h"

namespace tamis::cli {

inline constexpr Option kOutputOption = {"output", "FORMAT",
                                         "tsv (default), csv or jsonl"};
inline constexpr Option kKeepColumnsOption = {
    "keep-columns", "", "copy the input's columns into the output"};
inline constexpr Option kRawCellsOption = {
    "raw-cells", "", "leave cells that a spreadsheet would run as formulas"};

absl::StatusOr<ResultTable::Style> StyleFrom(const Arguments& arguments);

// Says so if the table has changed cells that would run as formulas.
void TellDefused(const ResultTable& table);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_RESULTS_H_
