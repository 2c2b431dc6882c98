#ifndef TAMIS_SERVER_ADDRESS_H_
#define TAMIS_SERVER_ADDRESS_H_

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tamis {

// Somewhere to listen.
struct Address {
  // "HOST:PORT" or "unix:PATH", and then any of ",readonly", ",mode=0660" and
  // ",group=NAME".
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string path;  // Of a Unix socket; empty for TCP.
  std::string host, port;
  bool readonly = false;
  unsigned mode = 0600;
  std::string group;
  bool milter = false;
};

// A range of IP addresses. IPv4 is kept in its IPv6-mapped form.
class Network {
 public:
  // The likes of "192.0.2.0/24", "2001:db8::/32" and "192.0.2.7".
  static absl::StatusOr<Network> Parse(std::string_view text);

  // Both are false for an address that is not IP.
  bool Contains(const sockaddr& address) const;
  static bool IsLoopback(const sockaddr& address);

 private:
  std::array<uint8_t, 16> bytes_{};
  size_t prefix_ = 128;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_ADDRESS_H_
