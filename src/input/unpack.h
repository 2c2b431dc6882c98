// Compressed bytes as plain ones. Damage, which each format's checksum shows,
// is a failure of the stream.

#ifndef TAMIS_INPUT_UNPACK_H_
#define TAMIS_INPUT_UNPACK_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "input/stream.h"
#include "util/file.h"

namespace tamis {

Stream UnpackGzip(Stream packed);

// For bzip2, xz and zstd.
absl::StatusOr<Stream> UnpackOther(Stream packed);

// The only file of a zip archive. Sets `*name` to its name.
absl::StatusOr<Stream> UnpackZip(std::shared_ptr<const File> file,
                                 std::string* name);

}  // namespace tamis

#endif  // TAMIS_INPUT_UNPACK_H_
