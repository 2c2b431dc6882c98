#include "native/results.h"

#include <pybind11/stl.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "native/calls.h"

namespace tamis::python {

namespace py = pybind11;

py::list MakeResults(std::span<const Result> results, const py::object& make) {
  // The same few labels, statuses and reasons recur, so each is made once.
  absl::flat_hash_map<std::string_view, py::object> words;
  const auto word = [&words](std::string_view text) {
    py::object& object = words[text];
    if (!object) object = py::cast(text);
    return object;
  };
  py::list made;
  const std::vector<std::string>* known = nullptr;
  py::list labels;
  for (const Result& result : results) {
    if (known != result.labels.get()) {
      known = result.labels.get();
      labels = py::cast(*known);
    }
    const py::dict probabilities;
    for (size_t i = 0; i < result.probabilities.size(); ++i) {
      probabilities[labels[i]] = result.probabilities[i];
    }
    py::object given = py::none();
    if (result.multi_label) {
      py::list names;
      for (const uint32_t place : result.given) names.append(labels[place]);
      given = names;
    }
    const bool labelled = !result.label.empty();
    const py::tuple fields = py::make_tuple(
        labelled ? word(result.label) : py::none(),
        labelled ? py::cast(result.probability) : py::none(),
        word(Name(result.certainty)), word(result.reason), probabilities,
        result.warnings, given, result.flagged, word(Name(result.rule)));
    made.append(FromPython(
        [&] { return PyObject_CallObject(make.ptr(), fields.ptr()); }));
  }
  return made;
}

}  // namespace tamis::python
