// Results as text for people.

#ifndef TAMIS_OUTPUT_TEXT_H_
#define TAMIS_OUTPUT_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/result.h"

namespace tamis {

struct FlagGrounds;

using TextRows = std::vector<std::vector<std::string>>;

// Those of a multi-label model, the most probable first.
std::vector<std::string> GivenLabels(const Result& result);

// Lines of aligned cells: the first `left` columns to the left, and the others
// to the right. Each cell is made one line.
std::string FormatTable(const TextRows& rows, size_t left = 1,
                        std::string_view indent = "  ");

// The likes of "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// With the `top` strongest contributions or commonest categories; all for 0.
std::string FormatExplanation(std::string_view name,
                              const Explanation& explanation,
                              const std::optional<FlagGrounds>& grounds,
                              size_t top);

// The guesses that count, and what they are worth. It has no line end.
std::string FormatGuessing(const Guessing& guessing);

std::string FormatInfo(const ModelInfo& info);

// A line naming a table's numeric columns, and one for the others.
std::string FormatColumnTypes(const ModelInfo& info);

}  // namespace tamis

#endif  // TAMIS_OUTPUT_TEXT_H_
