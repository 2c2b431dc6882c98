#include "mail/flowed.h"

#include <algorithm>
#include <optional>

#include "util/strings.h"

namespace tamis {

std::string JoinFlowedWords(std::string_view text) {
  std::string joined;
  std::optional<size_t>
      split_depth;  // Of the last line, if it ended in a word.
  while (!text.empty()) {
    std::string_view line = TakeUntil(&text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    const size_t depth = std::min(line.find_first_not_of('>'), line.size());
    std::string_view words = line.substr(depth);
    if (words.starts_with(' ')) words.remove_prefix(1);
    const bool signature = words == "-- ";
    if (split_depth == depth && !signature) {
      joined.resize(joined.size() - 2);  // The space and the line feed.
      line = words;
    }
    joined.append(line) += '\n';
    const bool split = words.size() > 1 && words.ends_with(' ') &&
                       !words.ends_with("  ") && !signature;
    split_depth = split ? std::optional(depth) : std::nullopt;
  }
  return joined;
}

}  // namespace tamis
