#ifndef TAMIS_INPUT_OPEN_STREAM_H_
#define TAMIS_INPUT_OPEN_STREAM_H_

#include <string>

#include "absl/status/statusor.h"
#include "input/pipe_watcher.h"
#include "input/stream.h"
#include "input/workbook.h"

namespace tamis {

struct OpenedFile {
  Stream stream;
  std::string name;  // Its path, or the name of the file in a zip.
  bool sheet = false;
};

// The bytes of a file, or of standard input for "-". They are decompressed if
// they are gzip, bzip2, xz, zstd or a zip of one file, and a workbook gives
// what OpenSheet() does.
absl::StatusOr<OpenedFile> OpenStream(const std::string& path,
                                      const SheetOptions& sheet,
                                      PipeWatcher* watcher);

}  // namespace tamis

#endif  // TAMIS_INPUT_OPEN_STREAM_H_
