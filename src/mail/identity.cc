#include "mail/identity.h"

#include <algorithm>
#include <array>
#include <string>

#include "mail/headers.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {

uint64_t MessageIdentity(std::string_view message) {
  constexpr std::array<std::string_view, 6> kOriginatorHeaders = {
      "message-id", "date", "from", "to", "cc", "subject"};
  uint64_t headers = 0;
  HeaderReader reader(message);
  std::string text;
  while (const auto header = reader.Next()) {
    for (const std::string_view name : kOriginatorHeaders) {
      if (!EqualsIgnoreCase(header->name, name)) continue;
      text = header->value;
      std::erase_if(text, absl::ascii_isspace);
      headers += Hash(text, Hash(name));  // A sum ignores their order.
    }
  }

  uint64_t body = 0;
  size_t room = kMaxIdentityBytes;
  for (std::string_view rest = Trim(reader.rest());
       !rest.empty() && room > 0;) {
    std::string_view line = TakeUntil(&rest, '\n');
    while (line.ends_with('\r')) line.remove_suffix(1);
    const std::string_view unquoted =
        line.substr(std::min(line.find_first_not_of('>'), line.size()));
    line = (unquoted.starts_with("From ") ? unquoted : line).substr(0, room);
    body = Mix(body, Hash(line));
    room -= std::min(room, line.size() + 1);
  }
  return Mix(headers, body);
}

}  // namespace tamis
