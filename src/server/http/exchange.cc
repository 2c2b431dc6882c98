#include "server/http/exchange.h"

#include "server/api.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {

std::string_view HttpRequest::HeaderOrParameter(std::string_view name) const {
  if (const auto value = header(name)) return *value;
  for (const auto& [key, value] : query) {
    if (EqualsIgnoreCase(key, name)) return value;
  }
  return {};
}

std::string_view HttpRequest::Token() const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view authorization = header("Authorization").value_or("");
  return StartsWithIgnoreCase(authorization, kScheme)
             ? Trim(authorization.substr(kScheme.size()))
             : HeaderOrParameter("Password");
}

bool IsMailType(std::string_view content_type) {
  return StartsWithIgnoreCase(content_type, "message/rfc822");
}

int HttpStatusFor(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return 200;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kDeadlineExceeded:
      return 408;
    case absl::StatusCode::kOutOfRange:
      return 413;
    default:
      return 503;
  }
}

HttpResponse HttpResponse::Failure(const absl::Status& error) {
  HttpResponse response = {.status = HttpStatusFor(error)};
  JsonWriter json(&response.body);
  AddApiError(error, &json.Open('{'));
  json.Close('}');
  return response;
}

std::optional<HttpResponse> RefuseOtherMethods(const HttpRequest& request,
                                               std::string_view allowed) {
  if (request.method == allowed ||
      (allowed == "GET" && request.method == "HEAD")) {
    return std::nullopt;
  }
  HttpResponse response =
      HttpResponse::Failure(BadUsage("this path takes {}", allowed));
  response.status = 405;
  response.headers = fmt::format("Allow: {}\r\n", allowed);
  return response;
}

}  // namespace tamis
