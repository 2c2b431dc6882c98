// The milter protocol, versions 2 to 6. A packet is a 32-bit big-endian length,
// a command letter and a payload, whose strings end in NUL.

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <map>

#include "mail/headers.h"
#include "server/protocol.h"
#include "util/coding.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr uint32_t kVersion = 6;
constexpr uint32_t kMaxPacketBytes = (1 << 20) + 1;
constexpr size_t kMaxForgedNames = 50000;

// What the milter may do.
constexpr uint32_t kAddHeaders = 0x01;
constexpr uint32_t kChangeHeaders = 0x10;
constexpr uint32_t kQuarantine = 0x20;

// How the conversation goes. Each reply would cost a round trip.
constexpr uint32_t kNoReplyToHeader = 0x80;
constexpr uint32_t kNoReplyToSender = 0x4000;
constexpr uint32_t kNoReplyToRecipient = 0x8000;
constexpr uint32_t kNoReplyToBody = 0x80000;
constexpr uint32_t kHeaderKeepsSpace = 0x100000;
constexpr uint32_t kSkipEvents =
    0x01 | 0x02 | 0x40 | 0x100 | 0x200;  // C H N U T

// What Stalwart offers. Its older versions send the whole message as the body.
constexpr uint32_t kStalwartOffer = 0x42;

uint32_t TakeNumber(std::string_view* bytes) {
  const auto number = Decoder(*bytes).Get<uint32_t>();
  bytes->remove_prefix(std::min(sizeof(number), bytes->size()));
  return boost::endian::big_to_native(number);
}

std::string Number(size_t number) {
  return std::string(
      BytesOf(boost::endian::native_to_big(static_cast<uint32_t>(number))));
}

std::string Text(std::string_view text) {
  return std::string(text).append(1, '\0');
}

void Send(char command, std::string_view payload, std::string* out) {
  out->append(Number(payload.size() + 1)).append(1, command).append(payload);
}

// The body of `message` if that starts with the same headers, or else all of
// it.
std::string_view WithoutRepeatedHeaders(std::string_view message) {
  HeaderReader first(message);
  while (first.Next()) {
  }
  std::string_view body = first.rest();
  TakeUntil(&body, '\n');
  first = HeaderReader(message);
  HeaderReader second(body);
  while (const auto header = first.Next()) {
    const auto again = second.Next();
    if (!again || again->name != header->name) return message;
  }
  return body;
}

class MilterProtocol final : public Protocol {
 public:
  MilterProtocol(Service* service, Peer peer)
      : service_(service),
        peer_(std::move(peer)),
        message_(service->budget(), 0) {
    StartMessage();
  }

  Step Advance(Turn* turn) override {
    while (turn->input.size() >= sizeof(uint32_t)) {
      std::string_view rest = turn->input;
      const uint32_t size = TakeNumber(&rest);
      if (size == 0 || size > kMaxPacketBytes) {
        Abort(OverLimit("a packet of {} bytes is not a milter's", size),
              turn->output);
        return Step::kClose;
      }
      if (rest.size() < size) break;
      if (const auto step = turn->StepFor(message_.bytes().size());
          step && rest[0] == 'E') {
        return *step;
      }
      turn->input = rest.substr(size);
      ++packets_;
      turn->ended |= rest[0] == 'Q' && turn->input.empty();
      if (!Handle(rest[0], rest.substr(1, size - 1), turn->output))
        return Step::kClose;
    }
    return turn->ended ? Step::kClose : Step::kRead;
  }

  // The mail server's own default action decides what then happens to the mail.
  void Abort(const absl::Status& why, std::string* /*output*/) override {
    service_->NoteRefusal("milter", why);
    EndMessage();
  }

  // A mail server has all of a message before it sends the first header.
  bool mid_request() const override { return message_.received() > 0; }
  bool mid_message() const override { return in_message_; }
  uint64_t requests() const override { return packets_; }

 private:
  // Returns whether to go on.
  bool Handle(char command, std::string_view payload, std::string* out) {
    bool reply = true;
    switch (command) {
      case 'O':
        Negotiate(payload, out);
        return true;
      case 'D':
        ReadMacros(payload);
        return true;
      case 'A':
      case 'K':
        EndMessage();
        return true;
      case 'M':
        StartMessage();
        in_message_ = true;
        reply = (options_ & kNoReplyToSender) == 0;
        break;
      case 'R':
        if (recipients_.size() < SentMail::kMaxRecipients)
          recipients_.push_back(UserOf(TakeUntil(&payload, '\0')));
        reply = (options_ & kNoReplyToRecipient) == 0;
        break;
      case 'L':
        ReadHeader(payload);
        reply = (options_ & kNoReplyToHeader) == 0;
        break;
      case 'B':
        ReadBody(payload);
        reply = (options_ & kNoReplyToBody) == 0;
        break;
      case 'E':
        ReadBody(payload);
        Decide(out);
        EndMessage();
        return true;
      case 'C':
      case 'H':
      case 'T':
      case 'N':
      case 'U':
        break;
      default:  // 'Q' among them.
        return false;
    }
    if (reply) Send('c', "", out);
    return true;
  }

  void Negotiate(std::string_view payload, std::string* out) {
    const uint32_t version = std::min(TakeNumber(&payload), kVersion);
    actions_ =
        TakeNumber(&payload) & (kAddHeaders | kChangeHeaders | kQuarantine);
    const uint32_t offer = TakeNumber(&payload);
    may_repeat_headers_ = offer == kStalwartOffer;
    options_ =
        offer & (kNoReplyToHeader | kNoReplyToSender | kNoReplyToRecipient |
                 kNoReplyToBody | kHeaderKeepsSpace | kSkipEvents);
    Send('O', Number(version) + Number(actions_) + Number(options_), out);
  }

  // The macros of an event come before it.
  void ReadMacros(std::string_view payload) {
    if (payload.starts_with('M')) authenticated_ = false;
    for (payload.remove_prefix(payload.empty() ? 0 : 1); !payload.empty();) {
      const std::string_view name = TakeUntil(&payload, '\0');
      const std::string_view value = TakeUntil(&payload, '\0');
      // maddy leaves out the braces.
      if ((name == "{auth_authen}" || name == "auth_authen") && !value.empty())
        authenticated_ = true;
      if (name == "i" || name == "{i}")
        queue_id_ = LogValue(value.substr(0, 40));
    }
  }

  void StartMessage() {
    message_.Reset(service_->limits().message_bytes, Body::Excess::kCutOff);
    message_.Refuse(peer_.refusal);
    in_body_ = false;
    forged_.clear();
    recipients_.clear();
  }

  void EndMessage() {
    StartMessage();
    in_message_ = authenticated_ = false;
    queue_id_.clear();
  }

  void ReadHeader(std::string_view payload) {
    const std::string_view name = Trim(TakeUntil(&payload, '\0'));
    // Past the limit, only the names that mail rules look for are still
    // counted.
    if (IsVerdictHeader(name, style()) && name.size() < 1000 &&
        (forged_.size() < kMaxForgedNames || IsStandardName(name))) {
      ++forged_[Lower(name)];
    }
    message_.Append(name);
    message_.Append((options_ & kHeaderKeepsSpace) != 0 ? ":" : ": ");
    message_.Append(TakeUntil(&payload, '\0'));
    message_.Append("\r\n");
  }

  HeaderStyle style() const { return service_->options().header_style; }

  bool IsStandardName(std::string_view name) const {
    const auto& [flag, level, points, probability, status] = NamesIn(style());
    return std::ranges::any_of(
        std::array{flag, level, points, probability, status},
        [name](std::string_view own) { return EqualsIgnoreCase(own, name); });
  }

  void ReadBody(std::string_view bytes) {
    if (!std::exchange(in_body_, true)) message_.Append("\r\n");
    message_.Append(bytes);
  }

  void Decide(std::string* out) {
    if ((actions_ & kChangeHeaders) != 0) {
      // Each deletion renumbers those after it.
      for (const auto& [name, count] : forged_) {
        for (size_t index = count; index > 0; --index) {
          Send('m', Number(index) + Text(name) + Text(""), out);
        }
      }
    }
    const std::string_view message =
        may_repeat_headers_ ? WithoutRepeatedHeaders(message_.bytes())
                            : message_.bytes();
    if (authenticated_) {
      service_->replies().RememberSent(message, recipients_);
      return Send('c', "", out);
    }

    const std::string user = recipients_.size() == 1 ? recipients_[0] : "";
    const MailVerdict verdict = service_->Check(
        queue_id_.empty() ? "milter" : "milter queue=" + queue_id_, message,
        user, message_.refusal());
    // A copy that was cut short is not the message that a user may report.
    if (verdict.trust == Trust::kReply && !message_.full())
      service_->replies().Learn(message, user);
    const SpamAction action =
        verdict.flagged ? service_->options().spam_action : SpamAction::kMark;
    if (action == SpamAction::kReject) {
      return Send('y', Text("550 5.7.1 Message refused as spam"), out);
    }
    if ((actions_ & kAddHeaders) != 0) {
      const std::string space = (options_ & kHeaderKeepsSpace) != 0 ? " " : "";
      for (const auto& [name, value] : verdict.Headers(style())) {
        Send('h', Text(name) + Text(space + value), out);
      }
    }
    if (action == SpamAction::kQuarantine && (actions_ & kQuarantine) != 0) {
      Send('q', Text("Tamis is sure that this is spam"), out);
    }
    Send('c', "", out);
  }

  Service* const service_;
  const Peer peer_;
  uint32_t actions_ = 0;
  uint32_t options_ = 0;
  bool may_repeat_headers_ = false;
  uint64_t packets_ = 0;

  // Of the message in hand.
  bool in_message_ = false;
  bool in_body_ = false;
  bool authenticated_ = false;
  std::string queue_id_;
  std::vector<std::string> recipients_;
  Body message_;
  std::map<std::string, size_t> forged_;  // Counts by lower-case name.
};

}  // namespace

std::unique_ptr<Protocol> NewMilterProtocol(Service* service,
                                            const Peer& peer) {
  return std::make_unique<MilterProtocol>(service, peer);
}

}  // namespace tamis
