// Statuses as Python's ordinary exceptions. Nothing here needs the GIL.

#ifndef TAMIS_PYTHON_NATIVE_ERRORS_H_
#define TAMIS_PYTHON_NATIVE_ERRORS_H_

#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tamis::python {

// Throws, unless the status is OK, what pybind11 turns into a Python exception.
void Check(const absl::Status& status);

// Likewise for the first failure among those of some documents. If there are
// several documents, it says which one is to blame.
void CheckEach(std::span<const absl::Status> statuses);

template <typename T>
T Take(absl::StatusOr<T> value) {
  Check(value.status());
  return *std::move(value);
}

}  // namespace tamis::python

#endif  // TAMIS_PYTHON_NATIVE_ERRORS_H_
