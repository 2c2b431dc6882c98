// HTTP/1.0 and 1.1 framing, on Beast's parser.

#include <utility>  // Before Boost 1.74's Asio, which forgets it.
// clang-format off
#include <boost/beast/http/parser.hpp>
// clang-format on

#include "server/http/exchange.h"
#include "server/inflate.h"
#include "util/percent.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;

// Lets Beast write into a Body. The names are those that Beast asks for.
struct BudgetedBody {
  using value_type = Body*;

  class reader {
   public:
    template <typename Header>
    reader(Header& /*header*/, value_type& body) : body_(body) {}

    void init(const boost::optional<uint64_t>& length, error_code& error) {
      body_->Expect(length.value_or(0));
      error = {};
    }

    size_t put(boost::asio::const_buffer bytes, error_code& error) {
      body_->Append({static_cast<const char*>(bytes.data()), bytes.size()});
      error = {};
      return bytes.size();
    }

    static void finish(error_code& error) { error = {}; }

   private:
    value_type& body_;
  };
};

std::string_view View(boost::beast::string_view text) {
  return {text.data(), text.size()};
}

std::string Unescape(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  return PercentDecode(spaced);
}

void AppendChunk(std::string_view bytes, std::string* out) {
  out->append(fmt::format("{:x}\r\n", bytes.size())).append(bytes) += "\r\n";
}

// If more of the body is to come, it goes in chunks on a connection that is
// kept alive, and otherwise ends with the connection.
void Append(const HttpResponse& response, bool keep_alive, bool head_only,
            std::string* out) {
  const bool chunked = response.more && keep_alive;
  std::string framing = chunked ? "Transfer-Encoding: chunked\r\n" : "";
  if (!response.more)
    framing = fmt::format("Content-Length: {}\r\n", response.body.size());
  *out += fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}Connection: {}\r\n"
      "X-Content-Type-Options: nosniff\r\n{}{}\r\n",
      response.status,
      response.reason.empty() ? View(http::obsolete_reason(
                                    static_cast<http::status>(response.status)))
                              : response.reason,
      response.type, framing, keep_alive ? "keep-alive" : "close",
      response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
      response.headers);
  if (chunked) return AppendChunk(response.body, out);
  if (!head_only) *out += response.body;
}

class HttpProtocol final : public Protocol {
 public:
  HttpProtocol(Service* service, Peer peer)
      : service_(service), peer_(std::move(peer)), body_(service->budget(), 0) {
    Restart();
  }

  Step Advance(Turn* turn) override {
    if (more_) return ContinueReply(turn->output);
    while (true) {
      const absl::StatusOr<bool> ready = Read(turn);
      if (!ready.ok()) {
        Fail(ready.status(), turn->output);
        return Step::kClose;
      }
      if (!*ready) return turn->ended ? Step::kClose : Step::kRead;
      HttpResponse response = Answer(*turn);
      if (response.thread_needed) return *response.thread_needed;
      // After a refusal the rest of the body is not read, only drained.
      keep_alive_ = body_.refusal().ok() && parser_->keep_alive() &&
                    (!response.more || parser_->get().version() >= 11);
      Append(response, keep_alive_, parser_->get().method() == http::verb::head,
             turn->output);
      ++count_;
      Restart();
      if (response.more) {
        more_ = std::move(response.more);
        reply_step_ = std::max(turn->thread, Step::kCompute);
        return reply_step_;
      }
      if (!keep_alive_) return Step::kClose;
      if (turn->full() && !turn->input.empty()) return Step::kCompute;
    }
  }

  void Abort(const absl::Status& why, std::string* output) override {
    // A reply that breaks off tells the client enough.
    if (more_) return service_->NoteRefusal("http", why);
    if (!parser_->is_header_done()) return Fail(why, output);
    body_.Refuse(why);
    const HttpResponse response = Answer({});
    if (response.thread_needed) return Fail(why, output);
    Append(response, /*keep_alive=*/false, /*head_only=*/false, output);
  }

  bool mid_request() const override { return parser_->got_some(); }
  bool mid_reply() const override { return more_ != nullptr; }
  uint64_t requests() const override { return count_; }

 private:
  Step ContinueReply(std::string* output) {
    std::string piece;
    const bool last = !more_(&piece);
    if (last) more_ = nullptr;
    if (!keep_alive_) {
      *output += piece;
      return last ? Step::kClose : reply_step_;
    }
    AppendChunk(piece, output);
    if (last) AppendChunk("", output);
    return last ? Step::kCompute : reply_step_;
  }

  void Fail(const absl::Status& why, std::string* output) {
    service_->NoteRefusal("http", why);
    body_.Reset(0);
    Append(HttpResponse::Failure(why), /*keep_alive=*/false,
           /*head_only=*/false, output);
  }

  void Restart() {
    parser_.emplace();
    parser_->header_limit(Limits::kMaxHeadBytes);
    parser_->body_limit(~uint64_t{0});  // body_ has the limit.
    parser_->get().body() = &body_;
    body_.Reset(0);
    head_bytes_ = 0;
  }

  std::optional<std::string_view> Header(std::string_view name) const {
    const auto found = parser_->get().find({name.data(), name.size()});
    return found == parser_->get().end() ? std::nullopt
                                         : std::optional(View(found->value()));
  }

  bool HasJson() const {
    return View(parser_->get().target()).starts_with("/v1/") &&
           !IsMailType(Header("Content-Type").value_or(""));
  }

  uint64_t BodyLimit() const {
    if (HasJson()) return service_->limits().json_bytes();
    const std::string_view target = View(parser_->get().target());
    return service_->limits().mail_bytes(target.starts_with("/learn") ||
                                         target.starts_with("/v1/learn") ||
                                         target.starts_with("/v1/forget"));
  }

  Body::Excess Excess() const {
    return HasJson() ? Body::Excess::kRefused : Body::Excess::kCutOff;
  }

  std::string_view Coding() const {
    return Header("Compression")
        .value_or(Header("Content-Encoding").value_or("identity"));
  }

  // Returns whether there is a request to answer.
  absl::StatusOr<bool> Read(Turn* turn) {
    while (!parser_->is_done() && body_.refusal().ok()) {
      const bool in_head = !parser_->is_header_done();
      error_code error = http::error::need_more;
      size_t used = 0;
      if (!turn->input.empty()) {
        try {
          used = parser_->put(
              boost::asio::buffer(turn->input.data(), turn->input.size()),
              error);
        } catch (const std::length_error&) {
          // One header is too long to store.
          error = http::error::header_limit;
        }
      }
      turn->input.remove_prefix(used);
      head_bytes_ += in_head ? used : 0;
      const bool waiting = error == http::error::need_more;
      if (error == http::error::header_limit ||
          (in_head ? head_bytes_ : 0) + (waiting ? turn->input.size() : 0) >
              Limits::kMaxHeadBytes) {
        return OverLimit("the request's headers are longer than {} bytes",
                         Limits::kMaxHeadBytes);
      }
      if (waiting && !(turn->ended && mid_request())) return false;
      // Which fault Beast meets first depends on how the bytes arrive.
      if (error) return BadData("the request is not whole and valid HTTP");
      if (in_head && parser_->is_header_done()) StartBody(turn->output);
    }
    return true;
  }

  void StartBody(std::string* output) {
    body_.Reset(
        Coding() == "identity" ? BodyLimit() : Limits::PackedBytes(BodyLimit()),
        Excess());
    body_.Refuse(peer_.refusal);
    body_.Expect(parser_->content_length().value_or(0));
    if (body_.refusal().ok() &&
        EqualsIgnoreCase(Header("Expect").value_or(""), "100-continue")) {
      *output += "HTTP/1.1 100 Continue\r\n\r\n";
    }
  }

  HttpResponse Answer(const Turn& turn) {
    if (const auto step = turn.StepFor(body_.bytes().size()))
      return {.thread_needed = step};
    HttpRequest request = {
        .method = View(parser_->get().method_string()),
        .header = [this](std::string_view name) { return Header(name); },
        .recipient_headers = parser_->get().count("Rcpt"),
        .body = body_.bytes(),
        .refusal = body_.refusal(),
        .turn = &turn};
    std::string_view target = View(parser_->get().target());
    request.path = TakeUntil(&target, '?');
    while (!target.empty()) {
      std::string_view value = TakeUntil(&target, '&');
      const std::string_view name = TakeUntil(&value, '=');
      if (!name.empty())
        request.query.emplace_back(Unescape(name), Unescape(value));
    }

    const std::string_view coding = Coding();
    Body inflated(service_->budget(), std::min(BodyLimit(), turn.most_bytes()),
                  Excess());
    if (coding != "identity" && request.refusal.ok() && !request.body.empty()) {
      const absl::Status status =
          coding == "zstd" ? InflateZstd(request.body, &inflated)
                           : BadData("only zstd compression is known");
      if (!status.ok()) return HttpResponse::Failure(status);
      if (const auto step =
              turn.StepFor(std::min(inflated.received(), BodyLimit()))) {
        return {.thread_needed = step};
      }
      request.body = inflated.bytes();
      request.refusal = inflated.refusal();
    }
    return Route(request, service_, peer_);
  }

  Service* const service_;
  const Peer peer_;
  Body body_;
  std::optional<http::request_parser<BudgetedBody>> parser_;
  size_t head_bytes_ = 0;
  uint64_t count_ = 0;

  // Of the last reply.
  bool keep_alive_ = false;
  std::function<bool(std::string*)> more_;
  Step reply_step_ = Step::kCompute;  // The thread for the rest of it.
};

}  // namespace

std::unique_ptr<Protocol> NewHttpProtocol(Service* service, const Peer& peer) {
  return std::make_unique<HttpProtocol>(service, peer);
}

}  // namespace tamis
