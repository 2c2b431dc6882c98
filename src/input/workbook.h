// Excel workbooks (.xlsx, as ECMA-376 has them). A sheet is turned into CSV as
// it is read, so that every rule and limit for rows holds for it too.

#ifndef TAMIS_INPUT_WORKBOOK_H_
#define TAMIS_INPUT_WORKBOOK_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "input/stream.h"
#include "input/unpack.h"

namespace tamis {

struct SheetOptions {
  std::string sheet;  // A name or a number from 1; else the first visible one.
  char decimal_mark = '.';
  // Of the CSV. The XML behind it may be a few times as large.
  uint64_t max_bytes = UINT64_MAX;
  // Told what the user should know. It must work as long as the stream lives.
  std::function<void(std::string_view)> note;
};

// Whether it is a workbook, or another document of an office program.
bool IsOfficeDocument(const Zip& zip);

// A sheet as CSV in UTF-8, with a record for each row up to the last. A record
// ends at its last value.
absl::StatusOr<Stream> OpenSheet(const Zip& zip, SheetOptions options);

}  // namespace tamis

#endif  // TAMIS_INPUT_WORKBOOK_H_
