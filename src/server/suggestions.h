#ifndef TAMIS_SERVER_SUGGESTIONS_H_
#define TAMIS_SERVER_SUGGESTIONS_H_

#include "absl/status/status.h"
#include "output/json.h"
#include "server/api_request.h"
#include "server/claims.h"
#include "tamis/classifier.h"

namespace tamis {

// Answers a request to suggest: adds the picks from its file, each with its
// document. Adds nothing if it fails.
absl::Status AddSuggestions(const Classifier& classifier,
                            const ApiRequest& request, Claims* claims,
                            JsonWriter* json);

}  // namespace tamis

#endif  // TAMIS_SERVER_SUGGESTIONS_H_
