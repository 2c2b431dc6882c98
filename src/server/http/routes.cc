// The daemon's own paths, and the checks that come before every path.

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "output/advice.h"
#include "server/api.h"
#include "server/http/exchange.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

struct Asset {
  std::string_view path, type, content;
};

constexpr std::array<Asset, 3> kAssets = {{
    {
        "/",
        "text/html; charset=utf-8",
#include "server/web/index.html.inc"
    },
    {
        "/page.css",
        "text/css; charset=utf-8",
#include "server/web/page.css.inc"
    },
    {
        "/page.js",
        "text/javascript; charset=utf-8",
#include "server/web/script/common.js.inc"
// These only declare, so their order does not matter.
#include "server/web/script/daemon.js.inc"
#include "server/web/script/labelling.js.inc"
#include "server/web/script/lists.js.inc"
#include "server/web/script/model.js.inc"
#include "server/web/script/picker.js.inc"
#include "server/web/script/playground.js.inc"
#include "server/web/script/storage.js.inc"
#include "server/web/script/traffic.js.inc"
// This one starts the page.
#include "server/web/script/events.js.inc"
    },
}};

constexpr std::string_view kPagePolicy =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src "
    "'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\nReferrer-Policy: no-referrer\r\nCache-Control: "
    "no-cache\r\n";

const Asset* FindAsset(std::string_view path) {
  const auto* const found = std::ranges::find(kAssets, path, &Asset::path);
  return found == kAssets.end() ? nullptr : found;
}

// A name could be made to point here by anyone's DNS; an address cannot.
bool IsOwnHost(std::string_view host, const ServiceOptions& options) {
  if (host.starts_with('[')) return true;
  const std::string name = Lower(host.substr(0, host.find(':')));
  in_addr address{};
  return name.empty() || name == "localhost" ||
         inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         std::ranges::any_of(options.hosts, [&](const std::string& own) {
           return EqualsIgnoreCase(own, name);
         });
}

// Keeps a page from elsewhere, open in the operator's browser, from using the
// API. Mail servers and monitors know the daemon by any name, so their paths
// take any Host without an Origin: a browser sends one with every POST.
absl::Status CheckOrigin(const HttpRequest& request, const Service& service,
                         const Peer& peer) {
  const std::string_view host = request.header("Host").value_or("");
  const std::optional<std::string_view> origin = request.header("Origin");
  const bool for_page =
      request.path.starts_with("/v1/") || FindAsset(request.path) != nullptr;
  if ((origin || for_page) && !peer.unix_socket &&
      !IsOwnHost(host, service.options())) {
    return Denied(
        "this daemon does not answer to that host name; add it with "
        "--allow-host");
  }
  if (!origin) return absl::OkStatus();
  const size_t scheme_end = origin->find("://");
  if (scheme_end == std::string_view::npos || host.empty() ||
      !EqualsIgnoreCase(origin->substr(scheme_end + 3), host)) {
    return Denied("requests from the pages of other sites are refused");
  }
  return absl::OkStatus();
}

HttpResponse Api(const HttpRequest& request, ApiRequest::Op op,
                 Service* service, const Peer& peer) {
  ApiRequest defaults = {.op = op};
  if (const auto needed = ThreadNeeded({&defaults, 1});
      needed && !request.turn->Allows(*needed)) {
    return {.thread_needed = needed};
  }
  defaults.error = defaults.Set("token", request.Token());
  for (const auto& [field, value] : request.query) {
    if (!EqualsIgnoreCase(field, "password"))
      defaults.error.Update(defaults.Set(field, value));
  }
  return AnswerApi(request, std::move(defaults), service, peer);
}

void AddModel(ServedModel& model, const Peer& peer, bool full,
              JsonWriter* json) {
  json->Member("name", model.name());
  // What no token would put right.
  const absl::Status denied = Service::Authorize(peer, model, /*token=*/"");
  if (!denied.ok() && !absl::IsUnauthenticated(denied))
    json->Member("read_only", Message(denied));
  const absl::StatusOr<ModelInfo> info = model.Describe(full);
  if (info.ok()) {
    AddMembers(*info, json);
    model.traffic().recent().AddTo(json);
  } else {
    AddApiError(info.status(), json);
  }
}

HttpResponse Models(const HttpRequest& request, const Service& service,
                    const Peer& peer) {
  // A full description reads all of a model from the disk.
  const bool full = request.HeaderOrParameter("brief").empty();
  if (full && !request.turn->Allows(Protocol::Step::kWait))
    return {.thread_needed = Protocol::Step::kWait};
  HttpResponse response;
  JsonWriter json(&response.body);
  json.Open('{').Key("models").Open('[');
  for (const auto& model : service.models()) {
    AddModel(*model, peer, full, &json.Open('{'));
    json.Close('}');
  }
  json.Close(']').Close('}');
  return response;
}

HttpResponse Health(const Service& service) {
  HttpResponse response;
  JsonWriter json(&response.body);
  json.Open('{').Key("models").Open('{');
  for (const auto& model : service.models()) {
    const absl::Status health = model->Health();
    json.Key(model->name()).Open('{').Member("healthy", health.ok());
    if (!health.ok()) {
      response.status = 503;
      json.Member("reason", MessageWithAdvice(health));
    }
    const absl::StatusOr<Classifier*> classifier = model->classifier();
    if (const auto lag =
            classifier.ok() ? (*classifier)->SharedLogLag() : std::nullopt) {
      json.Member("shared_log_lag_seconds", *lag);
    }
    json.Close('}');
  }
  json.Close('}')
      .Member("status", response.status == 200 ? "ok" : "error")
      .Close('}');
  return response;
}

}  // namespace

HttpResponse Route(const HttpRequest& request, Service* service,
                   const Peer& peer) {
  absl::Status refusal = CheckOrigin(request, *service, peer);
  if (refusal.ok()) {
    if (auto response = RouteRspamd(request, service, peer))
      return *std::move(response);
    refusal = request.refusal;
  }
  if (!refusal.ok()) {
    service->NoteRefusal("http", refusal);
    return HttpResponse::Failure(refusal);
  }

  const std::string_view path = request.path;
  const auto op = path.starts_with("/v1/") ? ApiRequest::OpNamed(path.substr(4))
                                           : std::nullopt;
  const Asset* const asset = FindAsset(path);
  if (!op && asset == nullptr && path != "/v1/models" && path != "/healthz" &&
      path != "/metrics") {
    return HttpResponse::Failure(Missing("there is no such path"));
  }
  if (auto response = RefuseOtherMethods(request, op ? "POST" : "GET"))
    return *std::move(response);
  if (op) return Api(request, *op, service, peer);
  if (path == "/v1/models") return Models(request, *service, peer);
  if (path == "/healthz") return Health(*service);
  if (path == "/metrics") {
    return {.body = service->Metrics(),
            .type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  return {.body = std::string(asset->content),
          .type = asset->type,
          .headers = std::string(kPagePolicy)};
}

}  // namespace tamis
