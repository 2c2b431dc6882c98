// One HTTP request and its answer, free of the parser's types.

#ifndef TAMIS_SERVER_HTTP_EXCHANGE_H_
#define TAMIS_SERVER_HTTP_EXCHANGE_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/api_request.h"
#include "server/protocol.h"

namespace tamis {

struct HttpRequest {
  // A header, or else a parameter of the query, whatever the case of its name.
  std::string_view HeaderOrParameter(std::string_view name) const;

  // From `Authorization: Bearer` or `Password`.
  std::string_view Token() const;

  std::string_view method, path;
  std::vector<std::pair<std::string, std::string>> query;  // Decoded.
  // A header's value, if the request has it.
  std::function<std::optional<std::string_view>(std::string_view name)> header;
  size_t recipient_headers = 0;  // How many are named Rcpt.
  std::string_view body;
  absl::Status refusal;  // Why the body was not taken, if it was not.
  const Protocol::Turn* turn = nullptr;  // For the kind of thread.
};

struct HttpResponse {
  // A failure as JSON, with the status code that fits it.
  static HttpResponse Failure(const absl::Status& error);

  int status = 200;
  std::string body;
  std::string_view type = "application/json";
  std::string reason;   // In place of the usual phrase.
  std::string headers;  // More of them, each with its line end.
  // If set, the body goes on: each call appends a piece, which is never empty,
  // and returns whether there is another.
  std::function<bool(std::string*)> more;
  // If set, there is no answer yet: ask again on such a thread.
  std::optional<Protocol::Step> thread_needed;
};

// Whether a Content-Type says that the body is one raw message.
bool IsMailType(std::string_view content_type);

int HttpStatusFor(const absl::Status& status);

// The reply to the API's requests in `request`. Each starts as `defaults`.
HttpResponse AnswerApi(const HttpRequest& request, ApiRequest defaults,
                       Service* service, const Peer& peer);

HttpResponse Route(const HttpRequest& request, Service* service,
                   const Peer& peer);

// Rspamd's paths. There is no answer if the path is none of them.
std::optional<HttpResponse> RouteRspamd(const HttpRequest& request,
                                        Service* service, const Peer& peer);

// The answer if the request's method is not `allowed`; HEAD counts as GET.
std::optional<HttpResponse> RefuseOtherMethods(const HttpRequest& request,
                                               std::string_view allowed);

}  // namespace tamis

#endif  // TAMIS_SERVER_HTTP_EXCHANGE_H_
