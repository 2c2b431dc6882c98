#include "text/label_key.h"

#include "text/normalizer.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {

std::string_view TidyLabel(std::string_view label) {
  label = Trim(label);
  if (!label.ends_with('0')) return label;
  static const RE2 kWhole(R"((-?\d+)[.,]00?)");
  return RE2::FullMatch(ToRe2(label), kWhole)
             ? label.substr(0, label.find_first_of(".,"))
             : label;
}

std::string LabelKey(std::string_view label) {
  return FoldCase(TidyLabel(label));
}

}  // namespace tamis
