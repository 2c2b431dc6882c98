// The values of a workbook's cells, as text.

#ifndef TAMIS_INPUT_CELL_FORMAT_H_
#define TAMIS_INPUT_CELL_FORMAT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace tamis {

// A workbook keeps dates and times as numbers of days. Only a cell's number
// format tells them from other numbers.
enum class CellFormat : uint8_t {
  kNumber,
  kPercentage,
  kDate,  // Perhaps with a time.
  kTime,
};

// The format that a workbook means by `id`, unless it has a code for it.
CellFormat BuiltInFormat(uint32_t id);
// For a code such as "d mmm yyyy" or "0.0%".
CellFormat FormatOfCode(std::string_view code);

struct NumberStyle {
  CellFormat format = CellFormat::kNumber;
  bool from_1904 = false;  // Where the days are counted from; else 1900.
  char decimal_mark = '.';
};

// The number that is `stored` in a cell, to the 15 digits that spreadsheets
// show at most; or the likes of "45%", "2027-01-31", "2027-01-31 09:30:00" and
// "09:30:00". What is not a number stays as it is.
std::string NumberText(std::string_view stored, const NumberStyle& style);

// Replaces each escape like "_x000D_" with its character.
void UnescapeCellText(std::string* text);

}  // namespace tamis

#endif  // TAMIS_INPUT_CELL_FORMAT_H_
