// Compressed bytes as plain ones. Damage, which each format's checksum shows,
// is a failure of the stream.

#ifndef TAMIS_INPUT_UNPACK_H_
#define TAMIS_INPUT_UNPACK_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "input/stream.h"
#include "util/file.h"

namespace tamis {

Stream UnpackGzip(Stream packed);

// For bzip2, xz and zstd.
absl::StatusOr<Stream> UnpackOther(Stream packed);

// A zip archive, whose files can be read one at a time.
class Zip {
 public:
  static constexpr std::string_view kSignature = "PK\x03\x04";

  // `start` has been read from `file`. The list of a zip's files is at its end,
  // so a pipe is copied to a temporary file.
  static absl::StatusOr<Zip> InFile(std::shared_ptr<const File> file,
                                    Stream* start);
  // `bytes` must outlive the archive and its streams.
  static absl::StatusOr<Zip> InMemory(std::string_view bytes);

  const std::vector<std::string>& names() const { return names_; }

  // Names match whatever their case.
  bool Has(std::string_view name) const;
  absl::StatusOr<Stream> Open(std::string_view name) const;

 private:
  Zip(std::shared_ptr<const File> file, std::string_view bytes)
      : file_(std::move(file)), bytes_(bytes) {}

  static absl::StatusOr<Zip> Listed(Zip zip);

  std::shared_ptr<const File> file_;
  std::string_view bytes_;
  std::vector<std::string> names_;
};

// A file without a name in the system's folder for them.
absl::StatusOr<File> TemporaryFile();

}  // namespace tamis

#endif  // TAMIS_INPUT_UNPACK_H_
