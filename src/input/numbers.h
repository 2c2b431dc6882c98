// Numbers as spreadsheets format them: $1,250.50, 1 250,5, (12), 45%.

#ifndef TAMIS_INPUT_NUMBERS_H_
#define TAMIS_INPUT_NUMBERS_H_

#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// The decimal mark of the number in `cell`, if it can only be read one way.
std::optional<char> EvidentDecimalMark(std::string_view cell);

struct PlainNumber {
  std::string text;      // Such as "-1250.5".
  bool guessed = false;  // A lone mark before three digits was taken to group.
};

// The number in `cell`, if it holds one. `decimal_mark` settles "1,234".
std::optional<PlainNumber> ReadNumber(std::string_view cell, char decimal_mark);

}  // namespace tamis

#endif  // TAMIS_INPUT_NUMBERS_H_
