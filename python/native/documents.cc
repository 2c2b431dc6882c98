#include "native/documents.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "native/calls.h"

namespace tamis::python {
namespace {

namespace py = pybind11;

constexpr size_t kBytesPerDocument = 16;
constexpr size_t kBytesPerCell = 8;
// With less, a thread that lets Python see signals would add noticeable time.
constexpr size_t kLengthyBytes = 256 << 10;

// The UTF-8 of a str, or the content of bytes. It lasts as long as the object.
std::string_view View(py::handle item) {
  if (PyBytes_Check(item.ptr())) {
    return {PyBytes_AS_STRING(item.ptr()),
            static_cast<size_t>(PyBytes_GET_SIZE(item.ptr()))};
  }
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(item.ptr(), &size);
  if (text == nullptr) throw py::error_already_set();
  return {text, static_cast<size_t>(size)};
}

bool IsString(py::handle item) {
  return PyUnicode_Check(item.ptr()) || PyBytes_Check(item.ptr());
}

bool IsMissing(py::handle item) {
  return item.is_none() || (PyFloat_Check(item.ptr()) &&
                            std::isnan(PyFloat_AS_DOUBLE(item.ptr())));
}

std::string Str(py::handle item) {
  return std::string(
      View(FromPython([&] { return PyObject_Str(item.ptr()); })));
}

Cell ToCell(py::handle column, py::handle value) {
  const std::string name = Str(column);
  if (IsMissing(value)) return {name};
  if (IsString(value)) return {name, std::string(View(value))};
  std::string text = Str(value);
  // One gap turns a column of whole numbers into floats, but the category 3.0
  // is the 3 of the file that it came from.
  if (PyFloat_Check(value.ptr()) && text.ends_with(".0")) {
    text.resize(text.size() - 2);
  }
  return {name, std::move(text), '.'};
}

}  // namespace

size_t WorkBytes(std::span<const Document> documents) {
  size_t bytes = 0;
  for (const Document& document : documents) {
    bytes += kBytesPerDocument + document.content.size() +
             kBytesPerCell * document.cells.size();
  }
  return bytes;
}

Documents::Documents(const py::iterable& items, std::string_view profile,
                     std::vector<std::string> ids)
    : items_(items), ids_(std::move(ids)) {
  if (!ids_.empty() && ids_.size() != items_.size()) {
    throw py::value_error(fmt::format("there are {} ids for {} documents",
                                      ids_.size(), items_.size()));
  }
  documents_.reserve(items_.size());
  for (const py::handle item : items_) {
    Document document = Read(item, profile);
    if (!ids_.empty()) document.id = ids_[documents_.size()];
    documents_.push_back(document);
  }
}

bool Documents::lengthy() const { return WorkBytes(all()) >= kLengthyBytes; }

Document Documents::Read(py::handle item, std::string_view profile) {
  if (IsString(item)) {
    const bool mail =
        profile.empty() ? py::isinstance<py::bytes>(item) : profile == "mail";
    return mail ? Document::Mail(View(item)) : Document::Text(View(item));
  }
  if (profile.empty() && PyDict_Check(item.ptr())) {
    std::vector<Cell>& cells = rows_.emplace_back();
    for (const auto& [column, value] : py::reinterpret_borrow<py::dict>(item)) {
      cells.push_back(ToCell(column, value));
    }
    return Document::Row(cells);
  }
  const std::string_view type = Py_TYPE(item.ptr())->tp_name;
  if (IsMissing(item) || type.ends_with("NAType")) {  // The last is pandas'.
    throw py::value_error(fmt::format(
        "document {} is missing; drop it, or put '' in its place", size()));
  }
  throw py::type_error(
      fmt::format("document {} is of the type {}, not {}", size(), type,
                  profile.empty() ? "str, bytes or dict" : "str or bytes"));
}

}  // namespace tamis::python
