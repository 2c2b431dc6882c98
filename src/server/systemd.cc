#include "server/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "util/file.h"

namespace tamis {

void TellSystemdReady() {
  const char* name =
      std::getenv("NOTIFY_SOCKET");  // NOLINT(concurrency-mt-unsafe)
  if (name == nullptr) return;
  sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length =
      std::string_view(name).copy(address.sun_path, sizeof(address.sun_path));
  if (name[0] == '@') address.sun_path[0] = '\0';  // An abstract address.
  constexpr std::string_view kReady = "READY=1";
  const File sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), name);
  sendto(sender.fd(), kReady.data(), kReady.size(), 0,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

}  // namespace tamis
