// Numbers as people and spreadsheets write them: $1,250.50, 1 250,5, (12), 45%.
//
// A `decimal_mark` is '.' or ','. It only settles cells like "1,234", which are
// numbers either way.

#ifndef TAMIS_TEXT_NUMBERS_H_
#define TAMIS_TEXT_NUMBERS_H_

#include <optional>
#include <string>
#include <string_view>

namespace tamis {

// The number in `cell` as programs write it, such as "-1250.50", if it has one.
std::optional<std::string> PlainNumber(std::string_view cell,
                                       char decimal_mark);

inline constexpr double kMaxNumber = 1e30;

// The value of a plain number, if it is one and below kMaxNumber in size. A run
// of 19 digits or more is a code, such as an account's, unless it is round. As
// numbers, two codes that differ in their last digits would be one.
std::optional<double> PlainValue(std::string_view plain);

// Whether `cell` is a larger number, as programs write those: 2.5e+40. The
// likes of 123e456 are codes.
bool IsHugeNumber(std::string_view cell);

// The two together.
std::optional<double> ReadNumber(std::string_view cell, char decimal_mark);

// The decimal mark of the number in `cell`, if it can only be read one way.
std::optional<char> EvidentDecimalMark(std::string_view cell);

// Whether the number in `cell` depends on the decimal mark.
bool IsAmbiguousNumber(std::string_view cell);

// A quick test for the commonest cells. If it holds, `cell` is a number whose
// shortest exact form it is itself.
bool IsShortestNumber(std::string_view cell, char decimal_mark);

}  // namespace tamis

#endif  // TAMIS_TEXT_NUMBERS_H_
