#ifndef TAMIS_PYTHON_NATIVE_RESULTS_H_
#define TAMIS_PYTHON_NATIVE_RESULTS_H_

#include <pybind11/pybind11.h>

#include <span>

#include "tamis/result.h"

namespace tamis::python {

// Calls `make` with the fields of each result, in the order of Python's Result.
// JSON would take several times as long as the scoring. It needs the GIL.
pybind11::list MakeResults(std::span<const Result> results,
                           const pybind11::object& make);

}  // namespace tamis::python

#endif  // TAMIS_PYTHON_NATIVE_RESULTS_H_
