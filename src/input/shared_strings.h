#ifndef TAMIS_INPUT_SHARED_STRINGS_H_
#define TAMIS_INPUT_SHARED_STRINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "input/xml_reader.h"
#include "util/file.h"

namespace tamis {

// Moves to the end of a workbook's string, plain or rich, and sets `*text` to
// it. One that is larger than any document is cut just past that limit.
void ReadCellString(XmlReader* xml, std::string* text);

// The table in which a workbook keeps the texts of all its sheets, for cells to
// refer to by number. Most of a large one lies in a temporary file.
class SharedStrings {
 public:
  absl::Status Read(XmlReader* xml);

  absl::Status Get(std::string_view number, std::string* text) const;

 private:
  std::vector<uint32_t> ends_;
  std::optional<File> file_;  // The strings before `in_file_`, end to end.
  uint32_t in_file_ = 0;
  std::string in_memory_;  // The others.
};

}  // namespace tamis

#endif  // TAMIS_INPUT_SHARED_STRINGS_H_
