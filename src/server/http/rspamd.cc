// The paths that rspamc and other clients of Rspamd use.

#include "mail/headers.h"
#include "output/json.h"
#include "server/http/exchange.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::string_view kVia = "rspamd";

// To Rspamd, the header User is the sender. One verdict serves all recipients,
// so with several it must not be that of one of them.
std::string User(const HttpRequest& request) {
  const std::string_view mailbox = request.HeaderOrParameter("Deliver-To");
  if (!mailbox.empty()) return UserOf(mailbox);
  const std::string_view recipients = request.HeaderOrParameter("Rcpt");
  const bool several = request.recipient_headers > 1 ||
                       recipients.find(',') != std::string_view::npos;
  return several ? "" : UserOf(recipients);
}

// rspamc shows the reason phrase and not the body.
HttpResponse Refusal(int status, std::string_view reason) {
  HttpResponse response = {.status = status, .reason = Printable(reason)};
  JsonWriter(&response.body).Open('{').Member("error", reason).Close('}');
  return response;
}

HttpResponse Refusal(const absl::Status& why) {
  return Refusal(HttpStatusFor(why), Message(why));
}

HttpResponse Check(const HttpRequest& request, Service* service) {
  const MailVerdict verdict =
      service->Check(kVia, request.body, User(request), request.refusal);
  std::vector<std::string> options;
  if (verdict.probability)
    options.push_back(fmt::format("{:.4f}%", 100 * *verdict.probability));
  if (!verdict.reason.empty()) options.push_back(verdict.reason);

  HttpResponse response;
  JsonWriter json(&response.body);
  json.Open('{').Member("is_skipped", !verdict.scanned());
  // Its clients tell integers from other numbers.
  json.Key("score").Raw(fmt::format("{:.1f}", verdict.points));
  json.Key("required_score")
      .Raw(fmt::format("{:.1f}", MailVerdict::kSpamPoints));
  json.Member("action", verdict.flagged ? "add header" : "no action");
  json.Key("symbols")
      .Open('{')
      .Key(verdict.Symbol())
      .Open('{')
      .Member("name", verdict.Symbol());
  json.Key("score").Raw(fmt::format("{:.1f}", verdict.points));
  // Postal skips a symbol that has none.
  json.Member("description", "Tamis: " + verdict.Summary());
  json.Member("options", options)
      .Close('}')
      .Close('}')
      .Key("messages")
      .Raw("{}");
  std::string id = Printable(FindHeader(request.body, "message-id"));
  std::erase_if(id, [](char c) { return c == '<' || c == '>'; });
  json.Member("message-id", id.empty() ? "undef" : id);
  json.Member("spam_probability", verdict.probability)
      .Member("status", verdict.status);
  if (!verdict.reason.empty()) json.Member("reason", verdict.reason);
  json.Close('}');
  return response;
}

HttpResponse Learn(const HttpRequest& request, std::string_view label,
                   Service* service, const Peer& peer) {
  if (auto refusal = RefuseOtherMethods(request, "POST"))
    return *std::move(refusal);
  if (!request.refusal.ok()) {
    service->NoteRefusal(kVia, request.refusal);
    return Refusal(request.refusal);
  }
  if (!request.turn->Allows(Protocol::Step::kWait))
    return {.thread_needed = Protocol::Step::kWait};
  const absl::StatusOr<Receipt> receipt = service->Teach(
      kVia, peer, peer.may_tell ? std::nullopt : std::optional(request.Token()),
      {Document::Mail(request.body), label, {.user = User(request)}});
  if (!receipt.ok()) return Refusal(receipt.status());
  if (receipt->outcome == Outcome::kKnown) {
    return Refusal(
        208, fmt::format("the message has been already learned as {}", label));
  }
  HttpResponse response;
  JsonWriter json(&response.body);
  AddMembers(*receipt, &json.Open('{').Member("success", true));
  json.Close('}');
  return response;
}

HttpResponse Stat(Service* service) {
  ServedModel* model = service->MailModel();
  absl::StatusOr<ModelInfo> info = model->Describe(/*full=*/false);
  if (!info.ok()) return Refusal(info.status());
  const Traffic::Counts counts = model->traffic().counts();
  const uint64_t spam = counts.spam;
  uint64_t scanned = 0;
  for (const uint64_t count : counts.verdicts) scanned += count;
  const uint64_t learned = info->lessons["ham"] + info->lessons["spam"];

  HttpResponse response;
  JsonWriter json(&response.body);
  json.Open('{').Member("version", "Tamis " TAMIS_VERSION);
  json.Member("uptime", service->uptime().count()).Member("scanned", scanned);
  json.Member("learned", learned).Member("total_learns", learned);
  json.Member("spam_count", spam).Member("ham_count", scanned - spam);
  json.Key("actions").Open('{').Member("add header", spam);
  json.Member("no action", scanned - spam)
      .Close('}')
      .Key("statfiles")
      .Open('[');
  for (const auto& [label, symbol] :
       {std::pair("spam", "TAMIS_SPAM"), std::pair("ham", "TAMIS_HAM")}) {
    json.Open('{').Member("symbol", symbol).Member("type", "tamis");
    json.Member("revision", info->lessons[label]).Close('}');
  }
  json.Close(']').Close('}');
  return response;
}

}  // namespace

std::optional<HttpResponse> RouteRspamd(const HttpRequest& request,
                                        Service* service, const Peer& peer) {
  const std::string_view path = request.path;
  if (path == "/checkv2" || path == "/check" || path == "/symbols" ||
      path == "/scan") {
    return Check(request, service);
  }
  if (path == "/learnspam") return Learn(request, "spam", service, peer);
  if (path == "/learnham") return Learn(request, "ham", service, peer);
  if (path == "/stat") return Stat(service);
  if (path == "/ping")
    return HttpResponse{.body = "pong\r\n", .type = "text/plain"};
  return std::nullopt;
}

}  // namespace tamis
