#ifndef TAMIS_SERVER_SERVER_H_
#define TAMIS_SERVER_SERVER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/address.h"
#include "server/service.h"

namespace tamis {

struct ServerOptions {
  std::vector<Address> addresses;
  std::vector<Network> allowed;       // Who may connect, besides loopback.
  std::vector<Network> tell_allowed;  // Who may use spamd's TELL over TCP.
  size_t threads = 1;
};

// Listens, calls `on_ready` with the addresses as they were bound, and serves
// until SIGTERM or SIGINT. It then finishes the requests that are under way.
absl::Status RunServer(
    Service* service, const ServerOptions& options,
    const std::function<void(const std::vector<Address>&)>& on_ready);

// "HOST:PORT" or "unix:PATH".
std::string Name(const Address& address);

}  // namespace tamis

#endif  // TAMIS_SERVER_SERVER_H_
