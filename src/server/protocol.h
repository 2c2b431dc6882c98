#ifndef TAMIS_SERVER_PROTOCOL_H_
#define TAMIS_SERVER_PROTOCOL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/service.h"

namespace tamis {

// One connection's side of a conversation. It turns bytes into bytes and knows
// nothing of sockets; how the input is split makes no difference to the output.
class Protocol {
 public:
  enum class Step {
    kRead,   // It needs more input.
    kClose,  // Send the output, and that is all.
    // The next request would hold up other connections. Call again on a thread
    // that may spend time computing, a long time, or wait for the disk. Each of
    // these will also do for the work of those before it.
    kCompute,
    kComputeLong,
    kWait,
  };

  struct Turn {
    // Whether this thread will do for work that asks for `step`.
    bool Allows(Step step) const { return thread >= step; }

    // The size of the largest request that this thread may work on.
    uint64_t most_bytes() const {
      if (Allows(Step::kComputeLong)) return ~uint64_t{0};
      return Allows(Step::kCompute) ? Limits::kLargeBytes : Limits::kQuickBytes;
    }

    // The step to ask for, if a request of that size is too much for it.
    std::optional<Step> StepFor(uint64_t bytes) const {
      if (bytes <= most_bytes()) return std::nullopt;
      return bytes > Limits::kLargeBytes ? Step::kComputeLong : Step::kCompute;
    }

    // Whether to stop before the next request. Small requests can have large
    // replies, which must not pile up for a client that is not reading.
    bool full() const { return output->size() > Limits::kQuickBytes; }

    std::string_view input;  // Advance() removes what it has used.
    bool ended = false;      // No more input will come. Advance() may learn so.
    Step thread = Step::kRead;  // The step that asked for this turn.
    std::string* output = nullptr;
  };

  virtual ~Protocol() = default;

  // Uses all the input that it can. What it leaves with kRead is at most about
  // a megabyte.
  virtual Step Advance(Turn* turn) = 0;

  // Says, as well as the protocol can, why the connection is about to close. A
  // message that was waiting for its verdict passes unscanned.
  virtual void Abort(const absl::Status& why, std::string* output) = 0;

  // Whether it has used part of a request, and waits for the rest.
  virtual bool mid_request() const = 0;

  // Whether closing now would fail a message, though no request is under way.
  virtual bool mid_message() const { return false; }

  // Whether it has written part of a reply. The rest is made only as fast as
  // the peer reads.
  virtual bool mid_reply() const { return false; }

  // Grows by one with each request.
  virtual uint64_t requests() const = 0;
};

// `service` must outlive the protocol.
std::unique_ptr<Protocol> NewSpamdProtocol(Service* service, const Peer& peer);
std::unique_ptr<Protocol> NewJsonLinesProtocol(Service* service,
                                               const Peer& peer);
std::unique_ptr<Protocol> NewHttpProtocol(Service* service, const Peer& peer);
std::unique_ptr<Protocol> NewMilterProtocol(Service* service, const Peer& peer);

// Becomes one of the first three, as the first line says.
std::unique_ptr<Protocol> NewAnyProtocol(Service* service, const Peer& peer);

}  // namespace tamis

#endif  // TAMIS_SERVER_PROTOCOL_H_
