#ifndef TAMIS_SERVER_LISTENER_H_
#define TAMIS_SERVER_LISTENER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/address.h"
#include "server/asio.h"

namespace tamis {

// A listening socket. A Unix socket's file goes when it closes.
class Listener {
 public:
  // One for each address that the host has. An address beyond loopback is
  // refused unless it `may_be_remote`.
  static absl::StatusOr<std::vector<std::unique_ptr<Listener>>> Open(
      asio::io_context* context, const Address& address, bool may_be_remote);

  Listener(asio::io_context* context, Address address)
      : acceptor_(*context), address_(std::move(address)) {}
  ~Listener() { Close(); }

  Acceptor& acceptor() { return acceptor_; }
  // With the port that the system chose, if it was 0.
  const Address& address() const { return address_; }

  void Close();

 private:
  absl::Status Bind(const Transport::endpoint& endpoint);
  absl::Status BindFile();

  Acceptor acceptor_;
  Address address_;
  bool owns_file_ = false;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_LISTENER_H_
