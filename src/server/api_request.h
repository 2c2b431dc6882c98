#ifndef TAMIS_SERVER_API_REQUEST_H_
#define TAMIS_SERVER_API_REQUEST_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tamis/batch.h"
#include "tamis/document.h"

namespace tamis {

inline constexpr size_t kMaxRequestsInArray = 100000;

// One request of the daemon's own API. docs/api.md describes the fields.
struct ApiRequest {
  enum class Op { kScore, kExplain, kLearn, kForget, kSuggest, kLabelled };

  static std::optional<Op> OpNamed(std::string_view name);

  bool changes() const { return op == Op::kLearn || op == Op::kForget; }
  bool reads_file() const { return op == Op::kSuggest || op == Op::kLabelled; }
  Document document() const {
    Document document = {*type, content, cells};
    if (id) document.id = *id;
    return document;
  }

  // Sets one of the fields that hold a short value: not the document.
  absl::Status Set(std::string_view field, std::string_view value);

  // Whether the fields make sense together.
  absl::Status Check() const;

  absl::Status error;  // If it could not be understood.
  std::optional<Op> op;
  std::optional<std::string> id;
  bool numeric_id = false;
  std::optional<Document::Type> type;
  std::string content;
  std::vector<Cell> cells;
  std::optional<std::string> file;
  std::map<std::string, std::string> upload_fields;  // How to read the file.
  std::vector<uint64_t> skip;
  std::string labeller;
  std::optional<std::string> label;
  std::optional<std::vector<std::string>> labels;
  double weight = 1;
  std::string model, token;
  LessonOptions options;
  bool disputed = false;
  bool empty_selector = false;  // A batch or user was given, as "" or null.
  size_t top = 25;
};

// Reads a field that is "true" or "false".
absl::Status ParseApiFlag(std::string_view field, std::string_view value,
                          bool* flag);

// Appends up to `most` more members of an array, and returns whether any are
// left.
using ArrayReader =
    std::function<bool(size_t most, std::vector<ApiRequest>* requests)>;

// Appends the request in `json` and returns null or, if `allow_array` and it is
// an array, returns a reader of its members, which needs none of the arguments
// to live. Each request starts as a copy of `defaults`.
ArrayReader ParseApiRequests(std::string_view json, bool allow_array,
                             const ApiRequest& defaults,
                             std::vector<ApiRequest>* requests);

}  // namespace tamis

#endif  // TAMIS_SERVER_API_REQUEST_H_
