#include "server/connection.h"

#include <algorithm>

namespace tamis {
namespace {

constexpr size_t kFirstReadBytes = size_t{16} << 10;
constexpr size_t kMaxReadBytes = size_t{64} << 10;
constexpr size_t kMaxUnsentBytes = size_t{64} << 20;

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

void Connection::Start() {
  loop_->connections.insert(shared_from_this());
  Read();
}

void Connection::Read() {
  // A read that filled the buffer has more behind it.
  const bool filled = end_ == input_.size();
  std::copy(input_.data() + start_, input_.data() + end_, input_.data());
  end_ -= std::exchange(start_, 0);
  if (filled && input_.size() - end_ < kMaxReadBytes)
    input_.resize(2 * input_.size());
  reading_ = true;
  socket_.async_read_some(
      asio::buffer(input_.data() + end_,
                   std::min(input_.size() - end_, kMaxReadBytes)),
      [self = shared_from_this()](const ErrorCode& error, size_t count) {
        self->OnRead(error, count);
      });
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
  Proceed(Advance(/*may_block=*/false));
}

Protocol::Step Connection::Advance(bool may_block) {
  Protocol::Turn turn = {
      {input_.data() + start_, end_ - start_}, ended_, may_block, &produced_};
  const Protocol::Step step = protocol_->Advance(&turn);
  start_ = end_ - turn.input.size();
  return step;
}

void Connection::Proceed(Protocol::Step step) {
  if (phase_ == Phase::kClosed) return;
  if (std::exchange(requests_, protocol_->requests()) !=
      protocol_->requests()) {
    request_start_ = last_activity_;
  }
  if (queued_.empty()) queued_.swap(produced_);
  queued_ += produced_;
  produced_.clear();
  const bool has_room =
      output_share_.Resize(unsent()) && unsent() < kMaxUnsentBytes;
  Write();

  if (step == Protocol::Step::kClose) {
    phase_ = Phase::kFinishing;
    Finish();
  } else if (step == Protocol::Step::kRead) {
    phase_ = has_room ? Phase::kReading : Phase::kPaused;
    if (has_room) Read();
  } else {
    phase_ = Phase::kWorking;
    asio::post(
        *(step == Protocol::Step::kWait ? loop_->waiters : loop_->computers),
        [self = shared_from_this()]() mutable {
          const Protocol::Step next = self->Advance(/*may_block=*/true);
          asio::io_context& context = self->loop_->context;
          asio::post(context, [self = std::move(self), next] {
            self->last_activity_ = Clock::now();
            self->Proceed(next);
          });
        });
  }
}

void Connection::Write() {
  if (writing_ || unsent() == 0) return;
  if (sent_ == sending_.size()) {
    sending_.clear();
    sending_.swap(queued_);
    sent_ = 0;
  }
  writing_ = true;
  socket_.async_write_some(
      asio::buffer(sending_.data() + sent_, sending_.size() - sent_),
      [this, self = shared_from_this()](const ErrorCode& error, size_t count) {
        writing_ = false;
        if (error || phase_ == Phase::kClosed) return Close();
        last_activity_ = Clock::now();
        sent_ += count;
        if (sent_ == sending_.size() &&
            sending_.capacity() > Limits::kQuickBytes) {
          std::string().swap(sending_);
          sent_ = 0;
        }
        output_share_.Resize(unsent());
        if (phase_ == Phase::kPaused) {
          request_start_ = last_activity_;
          return Proceed(Protocol::Step::kRead);
        }
        Write();
        if (phase_ == Phase::kFinishing) Finish();
      });
}

void Connection::Finish() {
  if (unsent() == 0) {
    if (ended_) return Close();
    ErrorCode ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
  }
  if (ended_ || reading_) return;
  start_ = end_ = input_.size();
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
    const absl::Status late =
        absl::DeadlineExceededError("the request took too long to arrive");
    loop_->service->NoteRefusal("socket", late);
    protocol_->Abort(late, &produced_);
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
  --loop_->service->connections();
  loop_->connections.erase(shared_from_this());
}

}  // namespace tamis
