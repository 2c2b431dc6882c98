#include "server/address.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>

#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array<uint8_t, 16> kMappedIpv4 = {0, 0, 0, 0, 0,    0,
                                                 0, 0, 0, 0, 0xff, 0xff};
constexpr size_t kIpv4Offset = 12;

absl::Status SetFlag(std::string_view flag, Address* address) {
  const std::string_view name = TakeUntil(&flag, '=');
  const bool file = !address->path.empty();
  if (name == "readonly" && flag.empty()) {
    address->readonly = true;
  } else if (file && name == "group" && !flag.empty()) {
    address->group = flag;
    if (address->mode == Address().mode) address->mode = 0660;
  } else if (!file || name != "mode" || flag.empty() ||
             std::from_chars(flag.begin(), flag.end(), address->mode, 8).ptr !=
                 flag.end() ||
             address->mode > 0777) {
    return BadUsage(
        "after a comma comes readonly or, for a Unix socket, mode=0660 or "
        "group=NAME");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  Address address;
  std::string_view place = Trim(TakeUntil(&text, ','));
  if (place.starts_with("unix:")) {
    address.path = place.substr(5);
    if (address.path.empty() ||
        address.path.size() >= sizeof(sockaddr_un::sun_path)) {
      return BadUsage("a socket's path has 1 to {} bytes",
                      sizeof(sockaddr_un::sun_path) - 1);
    }
  } else {
    const size_t colon = place.rfind(':');
    if (colon == std::string_view::npos || colon == 0 ||
        !ParseNumber<uint16_t>(place.substr(colon + 1))) {
      return BadUsage("give HOST:PORT or unix:PATH");
    }
    address.port = place.substr(colon + 1);
    address.host = place.substr(0, colon);
    std::erase_if(address.host, [](char c) { return c == '[' || c == ']'; });
  }
  while (!text.empty())
    TAMIS_RETURN_IF_ERROR(SetFlag(Trim(TakeUntil(&text, ',')), &address));
  return address;
}

absl::StatusOr<Network> Network::Parse(std::string_view text) {
  Network network;
  const bool ranged = text.find('/') != std::string_view::npos;
  const std::string host(TakeUntil(&text, '/'));
  const bool ipv4 = host.find(':') == std::string::npos;
  const size_t skipped = ipv4 ? kIpv4Offset : 0;
  if (ipv4) network.bytes_ = kMappedIpv4;
  if (ranged)
    network.prefix_ = 8 * skipped + ParseNumber<uint8_t>(text).value_or(255);
  if (inet_pton(ipv4 ? AF_INET : AF_INET6, host.c_str(),
                &network.bytes_[skipped]) != 1 ||
      network.prefix_ > 128) {
    return BadUsage("give an address or a network, such as 192.0.2.0/24");
  }
  return network;
}

bool Network::Contains(const sockaddr& address) const {
  std::array<uint8_t, 16> bytes = kMappedIpv4;
  if (address.sa_family == AF_INET) {
    std::memcpy(&bytes[kIpv4Offset],
                &reinterpret_cast<const sockaddr_in&>(address).sin_addr, 4);
  } else if (address.sa_family == AF_INET6) {
    std::memcpy(bytes.data(),
                &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, 16);
  } else {
    return false;
  }
  for (size_t bit = 0; bit < prefix_; ++bit) {
    if (((bytes[bit / 8] ^ bytes_[bit / 8]) & (0x80 >> bit % 8)) != 0)
      return false;
  }
  return true;
}

bool Network::IsLoopback(const sockaddr& address) {
  static const Network kIpv4 = *Parse("127.0.0.0/8");
  static const Network kIpv6 = *Parse("::1");
  return kIpv4.Contains(address) || kIpv6.Contains(address);
}

}  // namespace tamis
