#include "server/connection.h"

#include <netinet/tcp.h>

#include <algorithm>

#include "util/guarded.h"

namespace tamis {
namespace {

constexpr size_t kFirstReadBytes = size_t{16} << 10;
constexpr size_t kMaxReadBytes = size_t{64} << 10;

// Closing a socket that has unread input would destroy the reply on its way, so
// the peer gets this long between bytes to finish sending.
constexpr auto kLingerTime = std::chrono::seconds(5);

// When the daemon stops, a client that has only just connected may still speak.
constexpr auto kGreetingTime = std::chrono::milliseconds(500);

}  // namespace

Connection::Connection(Loop* loop, Socket socket,
                       std::unique_ptr<Protocol> protocol)
    : loop_(loop),
      socket_(std::move(socket)),
      protocol_(std::move(protocol)),
      input_(kFirstReadBytes),
      output_share_(loop->service->budget()) {}

template <typename... Args>
auto Connection::Handler(void (Connection::*method)(Args...)) {
  return [self = shared_from_this(), method](Args... args) {
    if (!Guarded([&] { (*self.*method)(args...); }).ok()) self->Close();
  };
}

void Connection::Start() {
  const auto start = [this] {
    loop_->connections.insert(shared_from_this());
    Read();
  };
  if (!Guarded(start).ok()) Close();
}

void Connection::Read() {
  // A read that filled the buffer has more behind it.
  const bool filled = end_ == input_.size();
  if (start_ > 0)
    std::copy(input_.data() + start_, input_.data() + end_, input_.data());
  end_ -= std::exchange(start_, 0);
  if (filled && input_.size() - end_ < kMaxReadBytes) {
    input_.resize(2 * input_.size());
  }
  reading_ = true;
  socket_.async_read_some(
      asio::buffer(input_.data() + end_,
                   std::min(input_.size() - end_, kMaxReadBytes)),
      Handler(&Connection::OnRead));
}

void Connection::OnRead(const ErrorCode& error, size_t count) {
  reading_ = false;
  if (phase_ == Phase::kClosed) return;
  if (error && error != asio::error::eof) return Close();
  ended_ = error.failed();
  last_activity_ = Clock::now();
  if (phase_ == Phase::kFinishing) return Finish();
  if (!mid_request()) request_start_ = last_activity_;
  end_ += count;
  Proceed(Advance(Protocol::Step::kRead));
}

Protocol::Step Connection::Advance(Protocol::Step thread) {
  Protocol::Turn turn = {
      {input_.data() + start_, end_ - start_}, ended_, thread, &produced_};
  Protocol::Step step = Protocol::Step::kClose;
  const absl::Status failure =
      Guarded([&] { step = protocol_->Advance(&turn); });
  start_ = end_ - turn.input.size();
  ended_ = turn.ended;
  if (!failure.ok()) {
    produced_.clear();  // It may end in half a reply.
    Abort(failure);
  }
  return step;
}

void Connection::Abort(const absl::Status& why) {
  if (!Guarded([&] { protocol_->Abort(why, &produced_); }).ok())
    produced_.clear();
}

void Connection::Proceed(Protocol::Step step) {
  if (std::exchange(requests_, protocol_->requests()) !=
      protocol_->requests()) {
    request_start_ = last_activity_;
  }
  QueueOutput();
  mid_reply_ = protocol_->mid_reply();
  const bool has_room = ChargeOutput();
  if (step == Protocol::Step::kClose) phase_ = Phase::kFinishing;
  Write();

  if (step == Protocol::Step::kClose) {
    if (std::exchange(loading_, false)) --loop_->load;
    Finish();
  } else if (!has_room) {
    phase_ = Phase::kPaused;
    paused_at_ = step;
  } else if (step == Protocol::Step::kRead) {
    phase_ = Phase::kReading;
    if (unsent() == 0) Acknowledge();
    Read();
  } else {
    phase_ = Phase::kWorking;
    asio::post(loop_->pools->For(step),
               [this, step, done = Handler(&Connection::OnWorked)]() mutable {
                 const Protocol::Step next = Advance(step);
                 // Moved, so that the last reference goes on the loop's thread.
                 asio::post(loop_->context,
                            [done = std::move(done), next] { done(next); });
               });
  }
}

void Connection::QueueOutput() {
  if (produced_.empty()) return;
  queued_bytes_ += produced_.size();
  if (queued_.size() > 1 &&
      queued_.back().size() + produced_.size() < Limits::kQuickBytes) {
    queued_.back() += std::exchange(produced_, {});
    return;
  }
  // The budget counts sizes, so no spare capacity may pile up beside them.
  if (!queued_.empty()) produced_.shrink_to_fit();
  queued_.push_back(std::exchange(produced_, {}));
}

// TCP holds an acknowledgement back for 40 ms, to send it with a reply. A
// client that writes in pieces, as Postfix does, waits for it before sending
// the next.
void Connection::Acknowledge() {
  const int on = 1;  // It has no effect on a Unix socket.
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on,
             sizeof(on));
}

void Connection::OnWorked(Protocol::Step step) {
  if (phase_ == Phase::kClosed) return;
  last_activity_ = Clock::now();
  Proceed(step);
}

bool Connection::ChargeOutput() {
  return output_share_.Overdraw(queued_bytes_) &&
         unsent() < (mid_reply_ ? Limits::kQuickBytes
                                : loop_->service->limits().unsent_bytes());
}

void Connection::Write() {
  if (writing_ || unsent() == 0) return;
  const std::string& piece = queued_.front();
  writing_ = true;
  // The last reply and the end of the stream then go out in one packet.
  const int flags = phase_ == Phase::kFinishing ? MSG_MORE : 0;
  socket_.async_send(asio::buffer(piece.data() + sent_, piece.size() - sent_),
                     flags, Handler(&Connection::OnWritten));
}

void Connection::OnWritten(const ErrorCode& error, size_t count) {
  writing_ = false;
  if (error || phase_ == Phase::kClosed) return Close();
  last_activity_ = Clock::now();
  sent_ += count;
  if (sent_ == queued_.front().size()) {
    queued_bytes_ -= std::exchange(sent_, 0);
    queued_.pop_front();
  }
  if (phase_ == Phase::kPaused) {
    request_start_ = last_activity_;
    return Proceed(paused_at_);
  }
  ChargeOutput();
  Write();
  if (phase_ == Phase::kFinishing) Finish();
}

void Connection::Finish() {
  if (unsent() == 0) {
    if (ended_) return Close();
    ErrorCode ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
  }
  if (ended_ || reading_) return;
  start_ = end_;
  Read();
}

void Connection::Sweep(Clock::time_point now, bool stopping) {
  if (phase_ == Phase::kWorking) return;
  const Limits& limits = loop_->service->limits();
  const Clock::duration quiet = now - last_activity_;
  if (unsent() > 0) {
    if (quiet > limits.request_time) Close();
  } else if (phase_ == Phase::kFinishing) {
    if (quiet > (stopping ? kGreetingTime : kLingerTime) ||
        now - request_start_ > 2 * limits.request_time) {
      Close();
    }
  } else if (mid_request()) {
    if (now - request_start_ <= limits.request_time) return;
    Abort(absl::DeadlineExceededError("the request took too long to arrive"));
    Proceed(Protocol::Step::kClose);
  } else if (quiet > limits.idle_time ||
             (stopping && !protocol_->mid_message() &&
              (requests_ > 0 || quiet > kGreetingTime))) {
    // Not Close(): a request may be on its way, and replies behind it.
    Proceed(Protocol::Step::kClose);
  }
}

void Connection::Close() {
  if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) return;
  ErrorCode ignored;
  socket_.close(ignored);
  if (std::exchange(loading_, false)) --loop_->load;
  --loop_->service->connections();
  loop_->connections.erase(shared_from_this());
}

}  // namespace tamis
