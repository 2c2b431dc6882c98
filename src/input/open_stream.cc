#include <archive.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "input/stream.h"
#include "util/file.h"
#include "util/status.h"

namespace tamis {
namespace {

// libarchive would tell by itself, but reads far ahead to do so, which would
// hold up a pipe.
bool IsCompressed(Stream* stream) {
  // A '?' stands for any byte.
  constexpr std::array<std::string_view, 4> kSignatures = {
      "\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd", "BZh?1AY"};
  return std::ranges::any_of(kSignatures, [stream](std::string_view signature) {
    for (size_t i = 0; i < signature.size(); ++i) {
      const std::string_view start = stream->Peek(i + 1);
      if (start.size() <= i) return false;
      if (signature[i] != '?' && signature[i] != start[i]) return false;
    }
    return true;
  });
}

class Decompressor {
 public:
  explicit Decompressor(Stream packed)
      : packed_(std::move(packed)),
        archive_(archive_read_new(), archive_read_free) {}

  absl::Status Open() {
    archive* reader = archive_.get();
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    const auto supply = [](archive*, void* data, const void** buffer) {
      Stream& packed = static_cast<Decompressor*>(data)->packed_;
      const std::string_view bytes = packed.Peek(1);
      packed.Skip(bytes.size());
      *buffer = bytes.data();
      return packed.status().ok() ? std::ssize(bytes) : la_ssize_t{-1};
    };
    if (archive_read_open(reader, this, nullptr, supply, nullptr) !=
        ARCHIVE_OK) {
      return Failure();
    }
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(reader, &entry);
    empty_ = result == ARCHIVE_EOF;
    return result == ARCHIVE_OK || empty_ ? absl::OkStatus() : Failure();
  }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    if (empty_) return 0;
    const la_ssize_t count = archive_read_data(archive_.get(), buffer, size);
    if (count < 0) return Failure();
    return static_cast<size_t>(count);
  }

 private:
  absl::Status Failure() const {
    TAMIS_RETURN_IF_ERROR(packed_.status());
    const char* reason = archive_error_string(archive_.get());
    return BadData("it cannot be decompressed: {}",
                   reason == nullptr ? "it is damaged or cut short" : reason);
  }

  Stream packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool empty_ = false;
};

}  // namespace

absl::StatusOr<Stream> OpenStream(const std::string& path,
                                  std::function<absl::Status()> idle) {
  auto file = std::make_shared<File>();
  if (path == "-") {
    *file = File(dup(STDIN_FILENO), "standard input");
  } else {
    TAMIS_ASSIGN_OR_RETURN(*file, File::Open(path, O_RDONLY));
  }
  Stream stream([file, idle = std::move(idle)](
                    char* buffer, size_t size) -> absl::StatusOr<size_t> {
    pollfd ready = {file->fd(), POLLIN, 0};
    if (idle && poll(&ready, 1, 0) == 0) TAMIS_RETURN_IF_ERROR(idle());
    return file->Read(buffer, size);
  });
  if (!IsCompressed(&stream)) return stream;
  auto decompressor = std::make_shared<Decompressor>(std::move(stream));
  TAMIS_RETURN_IF_ERROR(decompressor->Open());
  return Stream([decompressor](char* buffer, size_t size) {
    return decompressor->Read(buffer, size);
  });
}

}  // namespace tamis
