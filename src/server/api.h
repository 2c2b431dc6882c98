// The daemon's own API, which JSON lines and HTTP share.

#ifndef TAMIS_SERVER_API_H_
#define TAMIS_SERVER_API_H_

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "output/json.h"
#include "server/api_request.h"
#include "server/protocol.h"

namespace tamis {

// The kind of thread that requests need, unless any will do.
std::optional<Protocol::Step> ThreadNeeded(
    std::span<const ApiRequest> requests);

// Answers in order, each with a JSON object and how it went. Neighbouring
// changes to one model share a write to disk.
void AnswerApiRequests(std::string_view via, Service* service, const Peer& peer,
                       std::span<const ApiRequest> requests,
                       const std::function<void(std::string_view json,
                                                const absl::Status&)>& reply);

// The members of a failure's reply.
void AddApiError(const absl::Status& error, JsonWriter* json);

// Whether the same request may work later.
bool IsTemporary(const absl::Status& error);

}  // namespace tamis

#endif  // TAMIS_SERVER_API_H_
