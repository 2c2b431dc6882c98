#include "mail/marking.h"

#include <algorithm>
#include <array>

#include "mail/headers.h"
#include "util/strings.h"

namespace tamis {
namespace {

// As Mark(), but it drops the headers whose name `drops` is true of.
template <typename Drops>
MarkedMessage Rewrite(std::string_view message, const HeaderList& headers,
                      Drops drops) {
  const HeaderReader reader(message);
  std::string_view rest = reader.rest();
  const size_t first_end = rest.find('\n');
  const std::string_view line_end =
      first_end != std::string_view::npos &&
              rest.substr(0, first_end).ends_with('\r')
          ? "\r\n"
          : "\n";
  std::string head(reader.preamble());
  if (head.find("From ") != std::string::npos && !head.ends_with('\n')) {
    head += line_end;
  }
  for (const auto& [name, value] : headers) {
    head.append(name).append(": ").append(value).append(line_end);
  }
  // Delivery agents take everything up to the blank line for headers, even
  // after a malformed one, so a forgery must not be able to hide there.
  bool dropping = false;
  // An indented first line would continue our last header.
  if (rest.starts_with(' ') || rest.starts_with('\t'))
    head.append("X-Stray-Line:");
  while (!rest.empty()) {
    const std::string_view line =
        rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line[0] != ' ' && line[0] != '\t') {
      dropping = drops(HeaderName(line));
    }
    if (!dropping) head += line;
    if (line == "\n" || line == "\r\n") break;
  }
  return {std::move(head), rest};
}

}  // namespace

const VerdictHeaderNames& NamesIn(HeaderStyle style) {
  static constexpr VerdictHeaderNames kSpamAssassin = {
      "X-Spam-Flag", "X-Spam-Level", "X-Spam-Status", "X-Spam-Probability"};
  static constexpr VerdictHeaderNames kOwn = {
      "X-Tamis-Flag", "X-Tamis-Level", "X-Tamis-Result", "X-Tamis-Probability"};
  return style == HeaderStyle::kOwn ? kOwn : kSpamAssassin;
}

bool IsVerdictHeader(std::string_view name, HeaderStyle style) {
  const VerdictHeaderNames& names = NamesIn(style);
  return StartsWithIgnoreCase(name, "x-tamis-") ||
         std::ranges::any_of(std::array{names.flag, names.level, names.points,
                                        names.probability},
                             [name](std::string_view ours) {
                               return EqualsIgnoreCase(ours, name);
                             });
}

MarkedMessage Mark(std::string_view message, const HeaderList& headers,
                   HeaderStyle style) {
  return Rewrite(message, headers, [style](std::string_view name) {
    return IsVerdictHeader(name, style);
  });
}

std::string HeadWithoutSpamHeaders(std::string_view message) {
  const auto is_spam_header = [](std::string_view name) {
    return StartsWithIgnoreCase(name, "x-spam-");
  };
  return Rewrite(message, {}, is_spam_header).head;
}

}  // namespace tamis
