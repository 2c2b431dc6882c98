#include "server/api_request.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "absl/strings/escaping.h"
#include "input/json_outline.h"
#include "input/json_value.h"
#include "input/readers.h"
#include "server/limits.h"
#include "server/upload.h"
#include "util/guarded.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

using simdjson::dom::element;

// Each member of an array has its own copy of the fields in the query.
constexpr size_t kMaxFieldBytes = 1024;

bool HoldsContent(std::string_view field) {
  return field == "text" || field == "message_base64" || field == "document" ||
         field == "file_base64";
}

bool Selects(std::string_view field) {
  return field == "batch" || field == "user";
}

absl::Status SetType(Document::Type type, ApiRequest* request) {
  using enum Document::Type;
  const std::optional<Document::Type> other = request->type;
  if (other && (other == type || other == kMail || type == kMail)) {
    return BadData(
        "give only one of text, message_base64 and document; a row goes alone "
        "or with a text");
  }
  request->type = other ? kText : type;
  return absl::OkStatus();
}

absl::Status SetRow(element value, ApiRequest* request) {
  simdjson::dom::object row;
  if (value.get(row) != simdjson::SUCCESS)
    return BadData("row must be an object");
  TAMIS_RETURN_IF_ERROR(AppendCells(row, &request->cells));
  return SetType(Document::Type::kRow, request);
}

absl::Status SetContent(std::string_view field, element value,
                        ApiRequest* request) {
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS)
    return BadData("the field '{}' must be a string", field);
  if (field == "file_base64") {
    return absl::Base64Unescape(ToAbsl(text), &request->file.emplace())
               ? absl::OkStatus()
               : BadData("file_base64 is not valid base64");
  }
  if (field == "document") {
    // A pasted message may have brought a blank line with it.
    const std::string_view message =
        text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (LooksLikeMail(message)) {
      request->content = message;
      return SetType(Document::Type::kMail, request);
    }
  }
  if (field != "message_base64") {
    request->content = text;
    return SetType(Document::Type::kText, request);
  }
  if (!absl::Base64Unescape(ToAbsl(text), &request->content)) {
    return BadData("message_base64 is not valid base64");
  }
  return SetType(Document::Type::kMail, request);
}

absl::Status SetLabels(element value, ApiRequest* request) {
  if (value.is_null()) return absl::OkStatus();
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS)
    return BadData("labels must be a list");
  if (list.size() > kMaxLabels)
    return OverLimit("there are more than {} labels", kMaxLabels);
  request->labels.emplace();
  for (const element each : list) {
    std::string label = ScalarText(each).value_or("");
    if (Trim(label).empty()) return BadData("each of labels must be a name");
    request->labels->push_back(std::move(label));
  }
  return absl::OkStatus();
}

absl::Status SetSkip(element value, ApiRequest* request) {
  simdjson::dom::array keys;
  if (value.get(keys) != simdjson::SUCCESS)
    return BadData("skip must be a list");
  for (const element each : keys) {
    const auto key = ParseNumber<uint64_t>(ScalarText(each).value_or(""));
    if (!key) return BadData("skip must hold the keys of suggestions");
    request->skip.push_back(*key);
  }
  return absl::OkStatus();
}

// With no document, forget undoes the lessons that the request selects.
absl::Status CheckUndo(const ApiRequest& request) {
  if (request.options.batch.empty() && request.options.user.empty()) {
    return BadData(
        "give text, message_base64 or row, or a batch or user to undo");
  }
  if (request.label || request.labels)
    return BadUsage("lessons cannot be undone by label");
  // Whoever means one lesson by it, as with `forget --id`, would lose them all.
  if (request.id && !request.options.user.empty()) {
    return BadUsage(
        "an id selects nothing here: give the document to forget, or leave "
        "out the id to undo this user's lessons");
  }
  return absl::OkStatus();
}

absl::Status SetField(std::string_view field, element value,
                      ApiRequest* request) {
  if (field == "row") return SetRow(value, request);
  if (field == "labels") return SetLabels(value, request);
  if (field == "skip") return SetSkip(value, request);
  if (HoldsContent(field)) return SetContent(field, value, request);
  if (field == "id" && !value.is_null())
    request->numeric_id = value.is_number();
  if (value.is_string())
    return request->Set(field, value.get_string().value_unsafe());
  const std::optional<std::string> text = ScalarText(value);
  if (!text && field == "label")
    return BadData(
        "the field 'label' must be a string; a list goes in 'labels'");
  if (!text) {
    return BadData("the field '{}' must be a string", OneLine(field));
  }
  if (!value.is_null()) return request->Set(field, *text);
  // Otherwise, null is as if the field were not there.
  request->empty_selector |= Selects(field);
  return absl::OkStatus();
}

void Fill(element json, ApiRequest* request) {
  simdjson::dom::object fields;
  if (json.get(fields) != simdjson::SUCCESS) {
    request->error = BadData("a request must be a JSON object");
    return;
  }
  // It goes on after a failure, so that the reply can still give the id.
  for (const auto [field, value] : fields)
    request->error.Update(SetField(field, value, request));
  request->error.Update(request->Check());
}

}  // namespace

absl::Status ParseApiFlag(std::string_view field, std::string_view value,
                          bool* flag) {
  if (value != "true" && value != "false")
    return BadData("{} must be true or false", field);
  *flag = value == "true";
  return absl::OkStatus();
}

std::optional<ApiRequest::Op> ApiRequest::OpNamed(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {
      "score", "explain", "learn", "forget", "suggest", "labelled"};
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Op>(found - kNames.begin());
}

absl::Status ApiRequest::Set(std::string_view field, std::string_view value) {
  if (HoldsContent(field) || field == "row" || field == "labels" ||
      field == "skip") {
    return BadData("{} belongs in the body", field);
  }
  if (value.size() > kMaxFieldBytes) {
    return OverLimit("the field '{}' is longer than {} bytes", OneLine(field),
                     kMaxFieldBytes);
  }
  empty_selector |= Selects(field) && Trim(value).empty();
  if (field == "op") {
    const std::optional<Op> named = OpNamed(value);
    if (!named)
      return BadData(
          "op must be score, explain, learn, forget, suggest or labelled");
    if (op && op != named) return BadData("op does not agree with the path");
    op = named;
  } else if (field == "id") {
    id = value;
  } else if (field == "top") {
    const std::optional<size_t> number = ParseNumber<size_t>(value);
    if (!number) return BadData("top must be a whole number");
    top = *number;
  } else if (field == "weight") {
    weight = ParseNumber<double>(value).value_or(-1);
    if (!std::isfinite(weight) || weight < 0 || weight > kMaxWeight)
      return BadData("weight must be a number from 0 to {:.0f}", kMaxWeight);
  } else if (field == "corrects") {
    return ParseApiFlag(field, value, &options.corrects);
  } else if (field == "automatic") {
    return ParseApiFlag(field, value, &options.automatic);
  } else if (field == "disputed") {
    return ParseApiFlag(field, value, &disputed);
  } else if (field == "label") {
    label = value;
  } else if (field == "model") {
    model = value;
  } else if (field == "token") {
    token = value;
  } else if (field == "user") {
    options.user = value;
  } else if (field == "batch") {
    options.batch = value;
  } else if (field == "labeller") {
    labeller = value;
  } else if (IsUploadField(field)) {
    upload_fields[std::string(field)] = value;
  } else {
    return BadData("there is no field '{}'", OneLine(field));
  }
  return absl::OkStatus();
}

absl::Status ApiRequest::Check() const {
  if (file.has_value() != reads_file()) {
    return BadData("file_base64 is for suggest and labelled, which need it");
  }
  if (file) return absl::OkStatus();
  if (label && labels) return BadData("give label or labels, not both");
  // Only an empty list says that no label applies.
  if (op == Op::kLearn && !labels && Trim(label.value_or("")).empty())
    return BadData("learn needs a label, or a list of labels");
  // An unset variable in a script must not widen what is erased.
  if (op == Op::kForget && empty_selector)
    return BadUsage("the batch or user to undo is empty");
  if (op == Op::kForget && !type) return CheckUndo(*this);
  if (!type) return BadData("give text, message_base64 or row");
  if (disputed) return BadUsage("disputed is for undoing a batch or a user");
  // Whatever is sent as mail gets a score, so that it can be delivered.
  if (type == Document::Type::kMail && (op == Op::kLearn || op == Op::kExplain))
    return RefuseUnlessMail(content);
  return absl::OkStatus();
}

ArrayReader ParseApiRequests(std::string_view json, bool allow_array,
                             const ApiRequest& defaults,
                             std::vector<ApiRequest>* requests) {
  json = WithoutByteOrderMark(json);
  if (absl::Status size = CheckJsonSize(json); !size.ok()) {
    requests->emplace_back().error = std::move(size);
    return nullptr;
  }
  // A parser keeps buffers many times the size of the largest input it has met.
  thread_local simdjson::dom::parser reused;
  simdjson::dom::parser temporary;
  simdjson::dom::parser& parser =
      json.size() > Limits::kQuickBytes ? temporary : reused;
  element root;
  simdjson::dom::array array;
  if (const auto error =
          parser.parse(json.empty() ? "" : json.data(), json.size())
              .get(root)) {
    requests->emplace_back().error =
        error == simdjson::MEMALLOC ? NoMemory()
                                    : BadData("it is not valid JSON: {}",
                                              simdjson::error_message(error));
  } else if (!allow_array || root.get(array) != simdjson::SUCCESS) {
    Fill(root, &requests->emplace_back(defaults));
  } else if (array.size() > kMaxRequestsInArray) {
    requests->emplace_back().error =
        OverLimit("an array may hold {} requests", kMaxRequestsInArray);
  } else {
    // The reader takes the parsed document, and the parser starts anew.
    auto document =
        std::make_shared<simdjson::dom::document>(std::move(parser.doc));
    parser = simdjson::dom::parser();
    array = document->root().get_array().value_unsafe();
    return [document, defaults, next = array.begin(), end = array.end()](
               size_t most, std::vector<ApiRequest>* out) mutable {
      for (; most > 0 && next != end; --most, ++next)
        Fill(*next, &out->emplace_back(defaults));
      return next != end;
    };
  }
  return nullptr;
}

}  // namespace tamis
