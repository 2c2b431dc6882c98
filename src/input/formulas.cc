#include "input/formulas.h"

#include "util/regex.h"
#include "util/strings.h"

namespace tamis {

bool NeedsDefusing(std::string_view text) {
  const bool marked = text.starts_with('\'');
  while (text.starts_with('\'')) text.remove_prefix(1);
  // A CR that was defused is read back as LF.
  if (text.starts_with('\t') || text.starts_with('\r') ||
      (marked && text.starts_with('\n'))) {
    return true;
  }
  text = Trim(text);
  if (text.empty() ||
      std::string_view("=+-@").find(text[0]) == std::string::npos) {
    return false;
  }
  static const RE2 kNumber(
      R"([+-](\p{Sc}?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?( ?[%\p{Sc}])?)?)");
  return !RE2::FullMatch(ToRe2(text), kNumber);
}

}  // namespace tamis
