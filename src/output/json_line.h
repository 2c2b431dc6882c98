#ifndef TAMIS_OUTPUT_JSON_LINE_H_
#define TAMIS_OUTPUT_JSON_LINE_H_

#include <string>

#include "input/input.h"
#include "output/json.h"

namespace tamis {

// Appends an item's line of JSON: its id, then what add_members(JsonWriter*)
// writes or, if `status` is a failure, that error instead.
template <typename Add>
void AppendJsonLine(const Item& item, const absl::Status& status,
                    Add add_members, std::string* out) {
  JsonWriter json(out);
  json.Open('{').Member("id", item.Name());
  if (status.ok()) {
    add_members(&json);
  } else {
    AddError(item.Locate(status), &json);
  }
  json.Close('}');
  *out += '\n';
}

}  // namespace tamis

#endif  // TAMIS_OUTPUT_JSON_LINE_H_
