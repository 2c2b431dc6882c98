// A file that comes with a request.

#ifndef TAMIS_SERVER_UPLOAD_H_
#define TAMIS_SERVER_UPLOAD_H_

#include <string_view>

#include "absl/status/status.h"
#include "input/input.h"
#include "server/api_request.h"
#include "tamis/classifier.h"

namespace tamis {

// Whether a request's field says how to read its file.
bool IsUploadField(std::string_view field);

// Reads the request's file for the model, as the command line would.
absl::Status ReadUpload(const ApiRequest& request, const Classifier& classifier,
                        ItemSink* sink);

}  // namespace tamis

#endif  // TAMIS_SERVER_UPLOAD_H_
