// SpamAssassin's protocol, as spamc and Exim speak it, and Exim's variant for
// Rspamd. There is one request on a connection.

#include <fmt/format.h>
#include <sysexits.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/str_replace.h"
#include "server/inflate.h"
#include "server/protocol.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::string_view kOk = "SPAMD/1.1 0 EX_OK\r\n";

// A message has to be held whole if it is to be sent back marked. spamc sends
// none larger than this.
constexpr uint64_t kMaxEchoedBytes = uint64_t{256} << 20;

constexpr std::array<std::string_view, 9> kVerbs = {
    "CHECK",   "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS",
    "HEADERS", "TELL",    "PING",   "SKIP"};

struct Request {
  bool echoes() const {
    return !rspamc && (verb == "PROCESS" || verb == "HEADERS");
  }

  std::string verb;
  bool rspamc = false;
  // Replies have none before version 1.3, and Exim speaks 1.2.
  bool lengths = true;
  std::optional<uint64_t> length;
  bool compressed = false;
  size_t recipients = 0;
  std::string user, label, set, remove;
};

absl::Status ParseFirstLine(std::string_view line, Request* request) {
  request->verb = TakeUntil(&line, ' ');
  const std::string_view dialect = TakeUntil(&line, '/');
  const std::optional<double> version = ParseNumber<double>(line);
  request->rspamc = dialect == "RSPAMC";
  if (!version || (dialect != "SPAMC" && !request->rspamc) ||
      std::ranges::count(kVerbs, request->verb) == 0) {
    return BadData(
        "Bad header line: not a request of spamd, HTTP or JSON lines");
  }
  request->lengths = *version > 1.25;
  return absl::OkStatus();
}

absl::Status ParseHeader(std::string_view line, Request* request) {
  if (line.find(':') == std::string_view::npos)
    return BadData("Bad header line: it has no colon");
  const std::string name = Lower(Trim(TakeUntil(&line, ':')));
  const std::string_view value = Trim(line);
  if (name == "content-length") {
    request->length = ParseNumber<uint64_t>(value);
    if (!request->length)
      return BadData("Bad header line: Content-length is not a number");
  } else if (name == "compress") {
    request->compressed = true;
    if (value != "zlib")
      return BadData("Bad header line: only zlib compression is known");
  } else if (name == (request->rspamc ? "rcpt" : "user")) {
    // To Rspamd, User is the sender. One verdict serves all recipients, so with
    // several it must not be that of one of them.
    request->user = ++request->recipients == 1 ? UserOf(value) : "";
  } else if (name == "message-class") {
    request->label = Lower(value);
  } else if (name == "set") {
    request->set = Lower(value);
  } else if (name == "remove") {
    request->remove = Lower(value);
  }
  return absl::OkStatus();
}

std::string OneLineReport(const MailVerdict& verdict) {
  std::string report =
      fmt::format("{}: {}", verdict.Symbol(), verdict.Summary());
  if (verdict.probability)
    report += fmt::format(", spam probability {:.6f}", *verdict.probability);
  return report;
}

// Sites paste it into a header, so it is short, ASCII and has no blank line.
// Postal adds up the table of rules.
std::string ReportOf(const MailVerdict& verdict) {
  return fmt::format("{}\n---- ----------\n{:4.1f} {} {}\n",
                     OneLineReport(verdict), verdict.points, verdict.Symbol(),
                     verdict.status);
}

// Rspamd's connector takes for the verdict the last line of this reply that has
// the header's name anywhere, as in Old-X-Spam-Status, but only in this case.
std::string MarkedHeaders(std::string_view message, const MailVerdict& verdict,
                          HeaderStyle style) {
  const std::string others = absl::StrReplaceAll(
      Mark(message, {}, style).head, {{"X-Spam-Status: ", "X-Spam-status: "}});
  return Mark(others, verdict.Headers(style), style).head;
}

std::string RspamcReply(const MailVerdict& verdict) {
  return fmt::format(
      "RSPAMD/1.3 0 EX_OK\r\nMetric: default; {}; {:.2f} / {:.2f} / "
      "0.0\r\nAction: {}\r\n"
      "Symbol: {}({:.2f})\r\nMessage: {}\r\n",
      verdict.flagged ? "True" : "False", verdict.points,
      MailVerdict::kSpamPoints, verdict.flagged ? "add header" : "no action",
      verdict.Symbol(), verdict.points, OneLineReport(verdict));
}

void AppendReply(const Request& request, const MailVerdict& verdict,
                 std::string_view message, HeaderStyle style,
                 std::string* out) {
  const std::string& verb = request.verb;
  MarkedMessage body;
  if (verb == "SYMBOLS") {
    body.head =
        fmt::format("{}{}", verdict.Symbol(), request.lengths ? "" : "\r\n");
  } else if (verb == "REPORT" || (verb == "REPORT_IFSPAM" && verdict.flagged)) {
    body.head = ReportOf(verdict);
  } else if (verb == "HEADERS") {
    // Haraka, which sends no length, keeps its own copy of the headers, and
    // adds every X-Spam-* of the reply to it as the filter's.
    body.head = request.length ? MarkedHeaders(message, verdict, style)
                               : MarkedHeaders(HeadWithoutSpamHeaders(message),
                                               verdict, style);
  } else if (verb == "PROCESS") {
    body = Mark(message, verdict.Headers(style), style);
  }
  *out += kOk;
  if (request.echoes() || (verb != "CHECK" && request.lengths)) {
    *out += fmt::format("Content-length: {}\r\n",
                        body.head.size() + body.body.size());
  }
  if (request.lengths || verb != "PROCESS") {
    std::string_view word = verdict.flagged ? "True" : "False";
    if (verb == "REPORT_IFSPAM") word = verdict.flagged ? "Yes" : "No";
    *out += fmt::format("Spam: {} ; {:.1f} / {:.1f}\r\n", word, verdict.points,
                        MailVerdict::kSpamPoints);
  }
  // For the verbs that have no other place to say why there are no points.
  if (request.lengths && !verdict.reason.empty()) {
    *out += fmt::format("X-Tamis-Status: {}\r\n", verdict.Summary());
  }
  out->append("\r\n").append(body.head).append(body.body);
}

// spamc takes an error line that is followed by a blank one for a success.
void AppendError(const absl::Status& error, std::string* out) {
  int code = EX_TEMPFAIL;
  if (absl::IsInvalidArgument(error)) code = EX_PROTOCOL;
  if (absl::IsOutOfRange(error)) code = EX_DATAERR;
  if (absl::IsPermissionDenied(error) || absl::IsFailedPrecondition(error))
    code = EX_UNAVAILABLE;
  *out += fmt::format("SPAMD/1.0 {} {}\r\n", code, Printable(Message(error)));
}

class SpamdProtocol final : public Protocol {
 public:
  SpamdProtocol(Service* service, Peer peer)
      : service_(service),
        peer_(std::move(peer)),
        body_(service->budget(), 0) {}

  Step Advance(Turn* turn) override {
    const absl::StatusOr<Step> step = Serve(turn);
    if (step.ok()) return *step;
    Fail(step.status(), turn->output);
    return Step::kClose;
  }

  void Abort(const absl::Status& why, std::string* output) override {
    body_.Refuse(why);
    const absl::Status failure = in_body_ ? Answer(body_, output) : why;
    if (!failure.ok()) Fail(failure, output);
  }
  bool mid_request() const override { return true; }
  uint64_t requests() const override { return 0; }

 private:
  void Fail(const absl::Status& why, std::string* output) {
    service_->NoteRefusal("spamd", why);
    AppendError(why, output);
    body_.Reset(0);
  }

  absl::StatusOr<Step> Serve(Turn* turn) {
    if (!in_body_) {
      TAMIS_ASSIGN_OR_RETURN(in_body_, ReadHead(turn));
      if (request_.verb == "SKIP") return Step::kClose;
      if (request_.verb == "PING") {
        // spamc takes any reply for health, an error too.
        if (service_->MailModel()->Health().ok())
          *turn->output += "SPAMD/1.5 0 PONG\r\n";
        return Step::kClose;
      }
      if (!in_body_) return Step::kRead;
      body_.Reset(request_.compressed ? Limits::PackedBytes(Limit()) : Limit(),
                  Excess());
      if (!request_.echoes()) body_.Refuse(peer_.refusal);
      body_.Expect(request_.length.value_or(0));
    }
    const uint64_t wanted =
        request_.length.value_or(~uint64_t{0}) - body_.received();
    const std::string_view piece = turn->input.substr(0, wanted);
    body_.Append(piece);
    turn->input.remove_prefix(piece.size());
    // A refusal is answered at once. The connection drains the rest as it
    // closes.
    if (piece.size() < wanted && body_.refusal().ok()) {
      if (!turn->ended) return Step::kRead;
      if (request_.length) {
        return BadData(
            "Bad header line: (Content-Length mismatch: Expected {} bytes, got "
            "{} bytes)",
            *request_.length, body_.received());
      }
    }
    if (request_.verb == "TELL" && !turn->Allows(Step::kWait))
      return Step::kWait;
    if (const auto step = turn->StepFor(body_.bytes().size())) return *step;
    Body inflated(service_->budget(), std::min(Limit(), turn->most_bytes()),
                  Excess());
    const bool inflate = request_.compressed && body_.refusal().ok();
    if (inflate) TAMIS_RETURN_IF_ERROR(InflateZlib(body_.bytes(), &inflated));
    if (const auto step = turn->StepFor(std::min(inflated.received(), Limit())))
      return *step;
    TAMIS_RETURN_IF_ERROR(Answer(inflate ? inflated : body_, turn->output));
    body_.Reset(0);
    return Step::kClose;
  }

  uint64_t Limit() const {
    if (request_.echoes()) return kMaxEchoedBytes;
    return service_->limits().mail_bytes(request_.verb == "TELL");
  }

  Body::Excess Excess() const {
    return request_.echoes() ? Body::Excess::kRefused : Body::Excess::kCutOff;
  }

  // Returns whether the blank line has come.
  absl::StatusOr<bool> ReadHead(Turn* turn) {
    while (request_.verb != "PING" && request_.verb != "SKIP") {
      const size_t end = turn->input.find('\n');
      if (head_bytes_ + std::min(end, turn->input.size()) >=
          Limits::kMaxHeadBytes) {
        return OverLimit("the request's headers are longer than {} bytes",
                         Limits::kMaxHeadBytes);
      }
      if (end == std::string_view::npos) {
        if (turn->ended)
          return BadData("Bad header line: the request ends in its headers");
        return false;
      }
      const std::string_view line = Trim(TakeUntil(&turn->input, '\n'));
      const bool first = std::exchange(head_bytes_, head_bytes_ + end + 1) == 0;
      if (!first && line.empty()) return true;
      TAMIS_RETURN_IF_ERROR(
          (first ? ParseFirstLine : ParseHeader)(line, &request_));
    }
    return false;
  }

  absl::Status Answer(const Body& body, std::string* out) {
    absl::Status refusal = body.refusal();
    // Without the message there is nothing to send back. After an error, spamc
    // delivers its own copy.
    if (request_.echoes() || request_.verb == "TELL")
      TAMIS_RETURN_IF_ERROR(refusal);
    if (request_.verb == "TELL") return Tell(body.bytes(), out);
    refusal.Update(peer_.refusal);
    const MailVerdict verdict =
        service_->Check("spamd", body.bytes(), request_.user, refusal);
    if (request_.rspamc) {
      *out += RspamcReply(verdict);
    } else {
      AppendReply(request_, verdict, body.bytes(),
                  service_->options().header_style, out);
    }
    return absl::OkStatus();
  }

  absl::Status Tell(std::string_view message, std::string* out) {
    const bool learn = request_.set.find("local") != std::string::npos;
    const bool forget = request_.remove.find("local") != std::string::npos;
    if (learn == forget) {
      return BadData(
          "Bad header line: give either Set: local or Remove: local");
    }
    if (learn && request_.label != "ham" && request_.label != "spam") {
      return BadData("Bad header line: Message-class must be ham or spam");
    }
    // Without a user, every user's reports of the message would go too.
    if (forget && request_.recipients > 0 && request_.user.empty()) {
      return BadData("Bad header line: User is empty");
    }
    Change change = {
        Document::Mail(message), std::nullopt, {.user = request_.user}};
    if (learn) change.label = request_.label;
    const absl::StatusOr<Receipt> receipt =
        service_->Teach("spamd", peer_, std::nullopt, change);
    if (!receipt.ok()) {
      AppendError(receipt.status(), out);  // Teach() has logged it.
      return absl::OkStatus();
    }
    *out += kOk;
    if (receipt->outcome != Outcome::kKnown &&
        receipt->outcome != Outcome::kUnknown) {
      *out += learn ? "DidSet: local\r\n" : "DidRemove: local\r\n";
    }
    *out += "\r\n\r\n";
    return absl::OkStatus();
  }

  Service* const service_;
  const Peer peer_;
  Request request_;
  size_t head_bytes_ = 0;
  bool in_body_ = false;
  Body body_;
};

}  // namespace

std::unique_ptr<Protocol> NewSpamdProtocol(Service* service, const Peer& peer) {
  return std::make_unique<SpamdProtocol>(service, peer);
}

}  // namespace tamis
