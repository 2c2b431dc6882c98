#include "mail/mime_bounds.h"

#include <algorithm>
#include <array>

#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxLines = 4000000;
// Of lines that could start a part or a header.
constexpr size_t kMaxStructureLines = 50000;
// Of one header whose value GMime takes apart, and of all of them.
constexpr size_t kMaxParsedHeaderBytes = size_t{4} << 10;
constexpr size_t kMaxParsedBytes = size_t{1} << 20;

bool IsContinuation(std::string_view line) {
  return line.starts_with(' ') || line.starts_with('\t');
}

// GMime takes more for a header than RFC 5322 does: any name, or none.
std::optional<std::string_view> LooseHeaderName(std::string_view line) {
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos || IsContinuation(line)) {
    return std::nullopt;
  }
  const std::string_view name = Trim(line.substr(0, colon));
  if (name.find(' ') != std::string_view::npos) return std::nullopt;
  return name;
}

bool IsParsed(std::string_view name) {
  constexpr std::array<std::string_view, 9> kNames = {
      "from",     "sender",  "to",   "cc",        "bcc",
      "reply-to", "subject", "date", "message-id"};
  // It reads a name as far as the first NUL.
  name = name.substr(0, name.find('\0'));
  return StartsWithIgnoreCase(name, "content-") ||
         std::ranges::any_of(kNames, [name](std::string_view known) {
           return EqualsIgnoreCase(name, known);
         });
}

}  // namespace

void AppendBoundedBody(std::string_view body, std::string* out) {
  std::string_view rest = body;
  const auto place = [&] { return body.size() - rest.size(); };
  size_t copied = 0;
  size_t structure_lines = 0;
  size_t parsed_bytes = 0;
  for (size_t lines = 0;
       !rest.empty() && lines < kMaxLines &&
       structure_lines < kMaxStructureLines && parsed_bytes < kMaxParsedBytes;
       ++lines) {
    const size_t start = place();
    const std::string_view line = TakeUntil(&rest, '\n');
    const std::optional<std::string_view> name = LooseHeaderName(line);
    if (name || line.starts_with("--")) ++structure_lines;
    if (!name || !IsParsed(*name)) continue;
    while (IsContinuation(rest)) TakeUntil(&rest, '\n');
    const std::string_view header = body.substr(start, place() - start);
    parsed_bytes += std::min(header.size(), kMaxParsedHeaderBytes);
    if (header.size() <= kMaxParsedHeaderBytes) continue;
    out->append(body.substr(copied, start - copied));
    out->append(Trim(Utf8Prefix(header, kMaxParsedHeaderBytes))) += '\n';
    copied = place();
  }
  out->append(body.substr(copied, place() - copied));
}

}  // namespace tamis
