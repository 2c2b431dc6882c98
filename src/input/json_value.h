// JSON values as cells, the same in a file and in a request.

#ifndef TAMIS_INPUT_JSON_VALUE_H_
#define TAMIS_INPUT_JSON_VALUE_H_

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tamis/document.h"

namespace tamis {

// A JSON string, number or boolean as the text that a CSV cell would hold, and
// null as empty text. Arrays and objects have none.
std::optional<std::string> ScalarText(simdjson::dom::element value);

// Appends a cell for each member. Those of an object inside it are named
// "outer.inner", and an array is a category spelled as JSON.
absl::Status AppendCells(simdjson::dom::object row, std::vector<Cell>* cells);

}  // namespace tamis

#endif  // TAMIS_INPUT_JSON_VALUE_H_
