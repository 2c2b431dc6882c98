#include "mail/sender.h"

#include <algorithm>
#include <string>

#include "mail/headers.h"
#include "mail/links.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

enum RouteSign { kMessageId, kSigner, kFirstHop, kProgram };

constexpr size_t kMaxSenderBytes = 1000;

template <typename Short>
Short ShortHash(std::string_view text) {
  return text.empty() ? 0 : static_cast<Short>(Hash(Lower(text)) | 1);
}

uint16_t DomainHash(std::string_view host) {
  return ShortHash<uint16_t>(Domain(Lower(Printable(host))));
}

// The word after `mark`, or empty.
std::string_view WordAfter(std::string_view mark, std::string_view value) {
  for (size_t at = 0; (at = value.find(mark, at)) != std::string_view::npos;
       ++at) {
    if (at > 0 && absl::ascii_isalnum(value[at - 1])) continue;
    value = Trim(value.substr(at + mark.size()));
    return value.substr(0, value.find_first_of("; \t\r\n"));
  }
  return {};
}

// The server alone will not do: it is the site's own both for a forgery and for
// the colleague's real mail. A sender's machines differ in their numbers.
uint16_t HopHash(std::string_view received) {
  std::string hop;
  for (const std::string_view mark : {"from ", "by "}) {
    hop += Domain(Lower(Printable(WordAfter(mark, received))));
  }
  std::erase_if(hop, absl::ascii_isdigit);
  return ShortHash<uint16_t>(hop);
}

// `bulk` is whether the message can be unsubscribed from.
void ReadFrom(std::string_view value, bool bulk, Sender* sender) {
  const size_t open = value.rfind('<');
  std::string name(open == std::string_view::npos ? "" : value.substr(0, open));
  std::string_view address = value.substr(open + 1);
  address = address.substr(0, address.find_first_of(">(,"));
  address = Trim(address);
  // As in "Ann via Some List": the address is that of all who post there.
  const bool shared = !WordAfter("via ", name).empty();
  std::erase_if(name,
                [](char c) { return c == '"' || absl::ascii_isspace(c); });
  // Anyone can take a person's name at a provider of mail, so the address must
  // start alike too.
  if (name.empty() ? bulk : !bulk && !shared) {
    name += address.substr(0, address.find_first_of("@+0123456789"));
  }
  if (!name.empty()) {
    sender->name_and_domain =
        ShortHash<uint32_t>(name.append(Domain(AddressHost(value))));
  }
  sender->address =
      shared ? sender->name_and_domain : ShortHash<uint32_t>(address);
}

}  // namespace

Sender Sender::Of(std::string_view message) {
  Sender sender;
  std::string_view from;
  std::string_view first_hop;
  bool bulk = false;
  HeaderReader reader(message);
  while (const auto header = reader.NextPastMalformed()) {
    const std::string_view value = header->value.substr(0, kMaxSenderBytes);
    const auto is = [&](std::string_view name) {
      return EqualsIgnoreCase(header->name, name);
    };
    if (is("from") && from.empty()) {
      from = value;
    } else if (is("list-unsubscribe")) {
      bulk = true;
    } else if (is("message-id")) {
      sender.route[kMessageId] = DomainHash(AddressHost(value));
    } else if (is("dkim-signature")) {
      sender.route[kSigner] = DomainHash(WordAfter("d=", value));
    } else if (is("received")) {
      first_hop = value;  // Later headers are older.
    } else if (is("x-mailer") || is("user-agent")) {
      sender.route[kProgram] = ShortHash<uint16_t>(
          value.substr(0, value.find_first_of("/(0123456789")));
    }
  }
  ReadFrom(from, bulk, &sender);
  sender.route[kFirstHop] = HopHash(first_hop);
  return sender;
}

bool Sender::HasSameName(const Sender& other) const {
  return (address != 0 && address == other.address) ||
         (name_and_domain != 0 && name_and_domain == other.name_and_domain);
}

bool Sender::HasSameRoute(const Sender& other) const {
  const auto same = [&](RouteSign sign) {
    return route[sign] == other.route[sign];
  };
  // A forger easily guesses the first hop and the Message-ID, so those two
  // cannot make up for the others.
  return same(kSigner) && same(kProgram) &&
         (same(kMessageId) || (same(kFirstHop) && route[kFirstHop] != 0));
}

}  // namespace tamis
