#ifndef TAMIS_SERVER_CONNECTION_H_
#define TAMIS_SERVER_CONNECTION_H_

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "server/asio.h"
#include "server/protocol.h"

namespace tamis {

class Connection;

// The threads for the steps that a loop must not take itself.
struct Pools {
  asio::thread_pool& For(Protocol::Step step) {
    if (step == Protocol::Step::kCompute) return computers;
    return step == Protocol::Step::kComputeLong ? long_computers : waiters;
  }

  asio::thread_pool computers, long_computers, waiters;
};

// One thread's share of the connections. Only that thread touches them.
struct Loop {
  Service* service = nullptr;
  Pools* pools = nullptr;
  std::unordered_set<std::shared_ptr<Connection>> connections;
  // Connections that may yet bring work. The accepting thread uses this too.
  std::atomic<size_t> load = 0;
  asio::io_context context{1};
};

// Carries bytes between a socket and a protocol. It keeps reading while replies
// wait to be written, so a client may send a long stream before it reads any.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(Loop* loop, Socket socket, std::unique_ptr<Protocol> protocol);

  // REQUIRES: it is counted in Service::connections(), which Close() undoes.
  void Start();

  // Call often. Ends the connection if it has passed a time limit or, when the
  // daemon is `stopping`, if nothing is under way.
  void Sweep(Clock::time_point now, bool stopping);

  void Close();

 private:
  enum class Phase {
    kReading,
    kWorking,    // Another thread has the protocol and the input.
    kPaused,     // Too much output is waiting.
    kFinishing,  // The last output is being written, and input is thrown away.
    kClosed,
  };

  // A completion handler that keeps the connection alive, and closes it if
  // `method` throws.
  template <typename... Args>
  auto Handler(void (Connection::*method)(Args...));

  void Read();
  void OnRead(const ErrorCode& error, size_t count);
  Protocol::Step Advance(Protocol::Step thread);
  void Abort(const absl::Status& why);
  void Proceed(Protocol::Step step);
  void QueueOutput();
  void Acknowledge();
  void OnWorked(Protocol::Step step);
  void Write();
  void OnWritten(const ErrorCode& error, size_t count);
  // Charges the output to the budget, and returns whether there may be more.
  bool ChargeOutput();
  void Finish();
  size_t unsent() const { return queued_bytes_ - sent_; }
  bool mid_request() const { return end_ > start_ || protocol_->mid_request(); }

  Loop* const loop_;
  Socket socket_;
  const std::unique_ptr<Protocol> protocol_;
  Phase phase_ = Phase::kReading;
  Protocol::Step paused_at_ = Protocol::Step::kRead;

  std::vector<char> input_;
  size_t start_ = 0, end_ = 0;  // Of the input that is not yet used.
  bool loading_ = true;         // Whether it counts in Loop::load.
  bool reading_ = false;
  bool ended_ = false;  // The peer has sent all that it will.

  std::string produced_;  // By the protocol's last turn.
  // In pieces, so that it never has to be copied to grow, and is freed as it is
  // sent. The first may be on its way.
  std::deque<std::string> queued_;
  size_t queued_bytes_ = 0;
  size_t sent_ = 0;  // Of the first piece.
  bool mid_reply_ = false;
  bool writing_ = false;
  Budget::Share output_share_;

  Clock::time_point last_activity_ = Clock::now();
  Clock::time_point request_start_ = last_activity_;
  uint64_t requests_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_CONNECTION_H_
