#ifndef TAMIS_TEXT_LABEL_KEY_H_
#define TAMIS_TEXT_LABEL_KEY_H_

#include <string>
#include <string_view>

namespace tamis {

// A label without surrounding spaces, and with 5.0 as 5: pandas and
// spreadsheets write whole numbers so in a column that has a gap.
std::string_view TidyLabel(std::string_view label);

// Equal for the spellings of one label, which differ only in that and in case.
std::string LabelKey(std::string_view label);

// A predicate that holds for every spelling of `label`.
inline auto Spells(std::string_view label) {
  return [key = LabelKey(label)](std::string_view other) {
    return LabelKey(other) == key;
  };
}

}  // namespace tamis

#endif  // TAMIS_TEXT_LABEL_KEY_H_
