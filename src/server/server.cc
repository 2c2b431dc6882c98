#include "server/server.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <deque>

#include "server/connection.h"
#include "server/listener.h"
#include "util/guarded.h"
#include "util/parallel.h"
#include "util/status.h"

namespace tamis {
namespace {

using Clock = Connection::Clock;

constexpr auto kSweepInterval = std::chrono::milliseconds(100);
constexpr auto kDrainTime = std::chrono::seconds(10);

// However few the cores, a few slow requests leave room for others.
constexpr size_t kMinComputingThreads = 4;

// This many connections can share one write to disk.
constexpr size_t kWaitingThreads = 16;

// Past the limit, this many more connections are kept just to be told so.
constexpr size_t kOverflowConnections = 1024;
constexpr size_t kReservedFiles = 64;  // For the models.

// How many connections the process can hold, after asking for all it may have.
size_t MostConnections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 1 << 20);
  setrlimit(RLIMIT_NOFILE, &files);
  return std::max<size_t>(files.rlim_cur, 2 * kReservedFiles) - kReservedFiles;
}

bool IsIn(const std::vector<Network>& networks, const sockaddr& address) {
  return std::ranges::any_of(
      networks, [&](const Network& one) { return one.Contains(address); });
}

class Server {
 public:
  Server(Service* service, const ServerOptions& options)
      : service_(service),
        options_(options),
        most_connections_(
            std::min(MostConnections(),
                     service->limits().connections + kOverflowConnections)),
        served_connections_(std::min(service->limits().connections,
                                     MostConnections() * 9 / 10)),
        loops_(options.threads),
        signals_(loops_[0].context, SIGINT, SIGTERM),
        pools_{
            asio::thread_pool(std::max(options.threads, kMinComputingThreads)),
            asio::thread_pool(options.threads),
            asio::thread_pool(kWaitingThreads)} {
    for (Loop& loop : loops_) {
      loop.service = service;
      loop.pools = &pools_;
    }
  }

  absl::StatusOr<std::vector<Address>> Listen() {
    std::vector<Address> bound;
    for (const Address& address : options_.addresses) {
      auto opened = Listener::Open(&loops_[0].context, address,
                                   !options_.allowed.empty());
      TAMIS_RETURN_IF_ERROR(At(Name(address), opened.status()));
      for (std::unique_ptr<Listener>& listener : *opened) {
        bound.push_back(listener->address());
        listeners_.push_back(std::move(listener));
      }
    }
    return bound;
  }

  void Run() {
    accepting_ = listeners_.size();
    for (const auto& listener : listeners_) Accept(listener.get());
    signals_.async_wait([this](const ErrorCode&, int) {
      service_->journal().Write("stopping");
      for (const auto& listener : listeners_) StopListening(listener.get());
      stop_by_ = Clock::now() + kDrainTime;
    });
    RunInParallel(loops_.size(), [this](size_t i) {
      asio::steady_timer timer(loops_[i].context);
      Sweep(&loops_[i], &timer);
      loops_[i].context.run();
    });
    // Work that has not begun is for connections that are closed.
    const std::array pools = {&pools_.computers, &pools_.long_computers,
                              &pools_.waiters};
    for (asio::thread_pool* pool : pools) pool->stop();
    for (asio::thread_pool* pool : pools) pool->join();
  }

 private:
  // The accepting loop wins ties, which spares waking another thread.
  Loop* IdlestLoop() {
    return &*std::ranges::min_element(
        loops_, {}, [](const Loop& loop) { return loop.load.load(); });
  }

  void Accept(Listener* listener) {
    if (!listener->acceptor().is_open()) {
      --accepting_;
      return;
    }
    listener->acceptor().async_accept(
        [this, listener](const ErrorCode& error, Socket socket) {
          if (!error) Admit(listener->address(), std::move(socket));
          if (!error || !listener->acceptor().is_open())
            return Accept(listener);
          // Such as a shortage of files, which trying again at once would not
          // cure.
          auto pause = std::make_shared<asio::steady_timer>(loops_[0].context,
                                                            kSweepInterval);
          pause->async_wait(
              [this, listener, pause](const ErrorCode&) { Accept(listener); });
        });
  }

  // Clients in the system's queue believe that they are connected, and may have
  // sent their mail.
  void StopListening(Listener* listener) {
    ErrorCode error;
    listener->acceptor().non_blocking(true, error);
    for (int i = 0; i < Acceptor::max_listen_connections && !error; ++i) {
      Socket socket = listener->acceptor().accept(error);
      if (!error) Admit(listener->address(), std::move(socket));
    }
    listener->Close();
  }

  void Admit(const Address& address, Socket socket) {
    Peer peer = {.unix_socket = !address.path.empty(),
                 .readonly = address.readonly};
    if (!options_.allowed.empty() || !options_.tell_allowed.empty()) {
      ErrorCode error;
      const Transport::endpoint remote = socket.remote_endpoint(error);
      peer.may_tell = IsIn(options_.tell_allowed, *remote.data());
      if (!peer.unix_socket && !Network::IsLoopback(*remote.data()) &&
          !IsIn(options_.allowed, *remote.data())) {
        return service_->NoteRefusal(
            "socket", Denied("the peer is in no network of --allow"));
      }
    }
    const size_t open = service_->connections();
    if (open >= served_connections_)
      peer.refusal = TooBusy("it has too many connections");
    if (open >= most_connections_)
      return service_->NoteRefusal("socket", peer.refusal);
    Loop* loop = IdlestLoop();
    if (loop != &loops_.front()) {
      ErrorCode error;
      const Transport transport = socket.local_endpoint(error).protocol();
      const int fd = socket.release(error);
      Socket moved(loop->context);
      moved.assign(transport, fd, error);
      if (error) return static_cast<void>(close(fd));
      socket = std::move(moved);
    }
    ++service_->connections();
    ++loop->load;
    asio::dispatch(loop->context, [this, loop, peer, milter = address.milter,
                                   socket = std::move(socket)]() mutable {
      const auto start = [&] {
        std::make_shared<Connection>(
            loop, std::move(socket),
            (milter ? NewMilterProtocol : NewAnyProtocol)(service_, peer))
            ->Start();
      };
      if (Guarded(start).ok()) return;
      --service_->connections();
      --loop->load;
    });
  }

  // A loop runs for as long as its timer is set.
  void Sweep(Loop* loop, asio::steady_timer* timer) {
    const Clock::time_point now = Clock::now();
    const Clock::time_point stop_by = stop_by_;
    const bool stopping = stop_by != Clock::time_point::max();
    for (auto next = loop->connections.begin();
         next != loop->connections.end();) {
      const std::shared_ptr<Connection> connection = *next++;  // It may leave.
      if (now > stop_by ||
          !Guarded([&] { connection->Sweep(now, stopping); }).ok()) {
        connection->Close();
      }
    }
    // Until the last accept has returned, any loop may yet be given a client.
    if (stopping && accepting_ == 0 && service_->connections() == 0) return;
    timer->expires_after(kSweepInterval);
    timer->async_wait(
        [this, loop, timer](const ErrorCode&) { Sweep(loop, timer); });
  }

  Service* const service_;
  const ServerOptions& options_;
  const size_t most_connections_;
  const size_t served_connections_;
  std::deque<Loop> loops_;  // The first also accepts.
  std::vector<std::unique_ptr<Listener>> listeners_;
  asio::signal_set signals_;
  Pools pools_;
  std::atomic<size_t> accepting_ = 0;  // Listeners that may yet admit one.
  std::atomic<Clock::time_point> stop_by_ = Clock::time_point::max();
};

}  // namespace

std::string Name(const Address& address) {
  if (!address.path.empty()) return "unix:" + address.path;
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return (ipv6 ? "[" + address.host + "]" : address.host) + ":" + address.port;
}

absl::Status RunServer(
    Service* service, const ServerOptions& options,
    const std::function<void(const std::vector<Address>&)>& on_ready) {
  Server server(service, options);
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Address> bound, server.Listen());
  on_ready(bound);
  server.Run();
  return absl::OkStatus();
}

}  // namespace tamis
