#include "server/listener.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <set>

#include "util/file.h"
#include "util/status.h"

namespace tamis {

absl::StatusOr<std::vector<std::unique_ptr<Listener>>> Listener::Open(
    asio::io_context* context, const Address& address, bool may_be_remote) {
  std::vector<std::unique_ptr<Listener>> listeners;
  if (!address.path.empty()) {
    TAMIS_RETURN_IF_ERROR(
        listeners.emplace_back(std::make_unique<Listener>(context, address))
            ->BindFile());
    return listeners;
  }
  ErrorCode error;
  using Tcp = asio::ip::tcp;
  std::set<Tcp::endpoint> endpoints;
  for (const auto& entry : Tcp::resolver(*context).resolve(
           address.host, address.port, Tcp::resolver::numeric_service, error)) {
    endpoints.insert(entry.endpoint());
  }
  if (error) return BadUsage("cannot find the host: {}", error.message());
  for (Tcp::endpoint endpoint : endpoints) {
    if (!may_be_remote && !Network::IsLoopback(*endpoint.data())) {
      return BadUsage(
          "it is not a loopback address; list who may connect with --allow "
          "NETWORK");
    }
    auto listener = std::make_unique<Listener>(context, address);
    if (absl::Status status = listener->Bind(endpoint); !status.ok()) {
      // "localhost" may name an IPv6 address on a machine that has none.
      if (listeners.empty()) return status;
      continue;
    }
    auto size = static_cast<socklen_t>(endpoint.size());
    getsockname(listener->acceptor_.native_handle(), endpoint.data(), &size);
    listener->address_.host = endpoint.address().to_string();
    listener->address_.port = std::to_string(endpoint.port());
    listeners.push_back(std::move(listener));
  }
  return listeners;
}

absl::Status Listener::Bind(const Transport::endpoint& endpoint) {
  ErrorCode error;
  acceptor_.open(endpoint.protocol(), error);
  if (!error && address_.path.empty()) {
    // Accepted sockets inherit the second.
    acceptor_.set_option(Acceptor::reuse_address(true), error);
    acceptor_.set_option(asio::ip::tcp::no_delay(true), error);
  }
  if (!error) acceptor_.bind(endpoint, error);
  if (!error && address_.path.empty())
    acceptor_.listen(Acceptor::max_listen_connections, error);
  errno = error.value();
  return error ? SystemError("listen", "there") : absl::OkStatus();
}

absl::Status Listener::BindFile() {
  const char* path = address_.path.c_str();
  const Transport::endpoint endpoint =
      asio::local::stream_protocol::endpoint(path);
  // A socket that nobody answers on is left from a daemon that was killed.
  if (struct stat status{};
      lstat(path, &status) == 0 && S_ISSOCK(status.st_mode)) {
    ErrorCode error;
    Socket(acceptor_.get_executor()).connect(endpoint, error);
    if (error == asio::error::connection_refused) unlink(path);
  }
  TAMIS_RETURN_IF_ERROR(Bind(endpoint));
  owns_file_ = true;
  // Nobody can connect before listen(), so the permissions come first.
  if (!address_.group.empty()) {
    const group* entry = getgrnam(address_.group.c_str());
    if (entry == nullptr)
      return BadUsage("there is no group '{}'", address_.group);
    if (chown(path, static_cast<uid_t>(-1), entry->gr_gid) != 0) {
      return SystemError("set the group of", path);
    }
  }
  if (chmod(path, address_.mode) != 0 ||
      listen(acceptor_.native_handle(), SOMAXCONN) != 0) {
    return SystemError("listen", "there");
  }
  return absl::OkStatus();
}

void Listener::Close() {
  if (std::exchange(owns_file_, false)) unlink(address_.path.c_str());
  ErrorCode ignored;
  acceptor_.close(ignored);
}

}  // namespace tamis
