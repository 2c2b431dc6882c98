#include "native/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "native/calls.h"
#include "util/strings.h"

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
  if (PyFloat_Check(item.ptr())) {
    return std::isnan(PyFloat_AS_DOUBLE(item.ptr()));
  }
  // The last two are pandas'.
  const std::string_view type = Py_TYPE(item.ptr())->tp_name;
  return item.is_none() || type.ends_with("NAType") ||
         type.ends_with("NaTType");
}

std::string Str(py::handle item) {
  return std::string(
      View(FromPython([&] { return PyObject_Str(item.ptr()); })));
}

Cell ToCell(const std::string& name, py::handle value) {
  if (IsString(value)) return {name, std::string(View(value))};
  if (IsMissing(value)) return {name};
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
                     std::vector<std::string> ids,
                     const std::vector<Column>& columns)
    : items_(items), ids_(std::move(ids)) {
  if (!ids_.empty() && ids_.size() != items_.size()) {
    throw py::value_error(fmt::format("there are {} ids for {} documents",
                                      ids_.size(), items_.size()));
  }
  if (!columns.empty()) rows_.resize(items_.size());
  for (std::vector<Cell>& cells : rows_) cells.reserve(columns.size());
  for (const Column& column : columns) AddCells(column);
  documents_.reserve(items_.size());
  for (const py::handle item : items_) {
    Document document = Read(item, profile);
    if (!ids_.empty()) document.id = ids_[size()];
    if (!rows_.empty() && !rows_[size()].empty()) {
      if (document.type == Document::Type::kMail) {
        throw py::value_error("a mail message takes no columns beside it");
      }
      document.cells = rows_[size()];
    }
    documents_.push_back(document);
  }
}

bool Documents::lengthy() const { return WorkBytes(all()) >= kLengthyBytes; }

std::vector<size_t> Documents::Blanks() const {
  std::vector<size_t> places;
  for (size_t i = 0; i < size(); ++i) {
    const Document& document = documents_[i];
    if (document.type == Document::Type::kText &&
        Trim(document.content).empty() &&
        std::ranges::all_of(document.cells, &std::string::empty,
                            &Cell::value)) {
      places.push_back(i);
    }
  }
  return places;
}

void Documents::AddCells(const Column& column) {
  const py::tuple values = column.second;
  if (values.size() != rows_.size()) {
    throw py::value_error("the columns differ in length");
  }
  for (size_t i = 0; i < rows_.size(); ++i) {
    rows_[i].push_back(ToCell(column.first, values[i]));
  }
}

Document Documents::Read(py::handle item, std::string_view profile) {
  if (IsString(item)) {
    const bool mail =
        profile.empty() ? py::isinstance<py::bytes>(item) : profile == "mail";
    return mail ? Document::Mail(View(item)) : Document::Text(View(item));
  }
  if (PyDict_Check(item.ptr())) {
    rows_.resize(items_.size());
    for (const auto& [column, value] : py::reinterpret_borrow<py::dict>(item)) {
      rows_[size()].push_back(ToCell(Str(column), value));
    }
    return Document::Row({});
  }
  if (IsMissing(item)) return Document::Text("");
  throw py::type_error(
      fmt::format("document {} is of the type {}, not str, bytes or dict",
                  size(), Py_TYPE(item.ptr())->tp_name));
}

}  // namespace tamis::python
