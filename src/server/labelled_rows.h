#ifndef TAMIS_SERVER_LABELLED_ROWS_H_
#define TAMIS_SERVER_LABELLED_ROWS_H_

#include "absl/status/status.h"
#include "output/json.h"
#include "server/api_request.h"
#include "tamis/classifier.h"

namespace tamis {

// Answers a request for the documents of its file that were learned under the
// ids that `suggest` gives them. It adds them as CSV with their current labels
// and those ids, so learning that changes nothing. Adds nothing if it fails.
absl::Status AddLabelledRows(const Classifier& classifier,
                             const ApiRequest& request, JsonWriter* json);

}  // namespace tamis

#endif  // TAMIS_SERVER_LABELLED_ROWS_H_
