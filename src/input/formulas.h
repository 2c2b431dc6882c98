// A spreadsheet runs a cell of CSV that looks like a formula. An apostrophe
// before it defuses it. What writes one and what takes it off again share this
// rule, so that every text reads back as it was.

#ifndef TAMIS_INPUT_FORMULAS_H_
#define TAMIS_INPUT_FORMULAS_H_

#include <string_view>

namespace tamis {

// Whether `text` is a formula, or one after apostrophes of its own.
bool NeedsDefusing(std::string_view text);

inline std::string_view Undefused(std::string_view cell) {
  return cell.starts_with('\'') && NeedsDefusing(cell) ? cell.substr(1) : cell;
}

}  // namespace tamis

#endif  // TAMIS_INPUT_FORMULAS_H_
