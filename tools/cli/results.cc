#include "cli/results.h"

#include "cli/console.h"

namespace tamis::cli {

absl::StatusOr<ResultTable::Style> StyleFrom(const Arguments& arguments) {
  const std::string name = arguments.Get("output", "tsv");
  if (name == "tsv") return ResultTable::Style::kTsv;
  if (name == "csv") return ResultTable::Style::kCsv;
  if (name == "jsonl") return ResultTable::Style::kJsonl;
  return BadUsage("--output {}: choose tsv, csv or jsonl", name);
}

void TellDefused(const ResultTable& table) {
  if (table.defused_cells() > 0) {
    Say(fmt::format(
        "an apostrophe now starts {} cell{} that a spreadsheet would run as a "
        "formula; --raw-cells turns this off",
        table.defused_cells(), table.defused_cells() == 1 ? "" : "s"));
  }
}

}  // namespace tamis::cli
