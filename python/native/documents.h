#ifndef TAMIS_PYTHON_NATIVE_DOCUMENTS_H_
#define TAMIS_PYTHON_NATIVE_DOCUMENTS_H_

#include <pybind11/pybind11.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tamis/document.h"

namespace tamis::python {

// Roughly how many bytes of text take as long to work through as these.
size_t WorkBytes(std::span<const Document> documents);

// Python objects as documents, which can be read without the GIL. Making and
// destroying them needs it. No text is copied.
class Documents {
 public:
  using Column = std::pair<std::string, pybind11::list>;  // Name and values.

  // With the `profile` "text" or "mail", each str or bytes is a document of
  // that type. With none, a str is text and bytes are mail. A dict is a row
  // of a table, and a missing item is a blank text.
  // `ids` is empty, or has one for each item, as each of the `columns` has.
  Documents(const pybind11::iterable& items, std::string_view profile,
            std::vector<std::string> ids, const std::vector<Column>& columns);
  Documents(const Documents&) = delete;
  Documents& operator=(const Documents&) = delete;

  std::span<const Document> all() const { return documents_; }
  size_t size() const { return documents_.size(); }

  // Whether the work on them may last long enough for someone to interrupt it.
  bool lengthy() const;

  // The places of the texts that have nothing in or beside them.
  std::vector<size_t> Blanks() const;

 private:
  void AddCells(const Column& column);
  Document Read(pybind11::handle item, std::string_view profile);

  // Unlike the caller's list, no other thread can change this.
  const pybind11::tuple items_;
  const std::vector<std::string> ids_;
  std::vector<std::vector<Cell>> rows_;
  std::vector<Document> documents_;
};

}  // namespace tamis::python

#endif  // TAMIS_PYTHON_NATIVE_DOCUMENTS_H_
