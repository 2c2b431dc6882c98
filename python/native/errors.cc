#include "native/errors.h"

#include <pybind11/pybind11.h>

#include <cstring>
#include <string>

#include "util/status.h"

namespace tamis::python {
namespace {

PyObject* ExceptionFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kUnimplemented:
      return PyExc_ValueError;
    case absl::StatusCode::kNotFound:
      return PyExc_FileNotFoundError;
    case absl::StatusCode::kAlreadyExists:
      return PyExc_FileExistsError;
    case absl::StatusCode::kPermissionDenied:
      return PyExc_PermissionError;
    case absl::StatusCode::kResourceExhausted:
      return PyExc_MemoryError;
    default:
      return PyExc_OSError;
  }
}

class Failure final : public pybind11::builtin_exception {
 public:
  explicit Failure(const absl::Status& status)
      : builtin_exception(std::string(Message(status))), code_(status.code()) {}

  void set_error() const override {
    // A message may quote a file's name, which need not be UTF-8.
    const auto message =
        pybind11::reinterpret_steal<pybind11::object>(PyUnicode_DecodeUTF8(
            what(), static_cast<Py_ssize_t>(std::strlen(what())), "replace"));
    PyErr_SetObject(ExceptionFor(code_), message.ptr());
  }

 private:
  absl::StatusCode code_;
};

}  // namespace

void Check(const absl::Status& status) {
  if (!status.ok()) throw Failure(status);
}

void CheckEach(std::span<const absl::Status> statuses) {
  for (size_t i = 0; i < statuses.size(); ++i) {
    if (statuses[i].ok()) continue;
    Check(statuses.size() == 1
              ? statuses[i]
              : At(fmt::format("document {}", i), statuses[i]));
  }
}

}  // namespace tamis::python
