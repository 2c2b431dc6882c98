#include "input/unpack.h"

#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>

#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

absl::Status CannotUnpack(const char* reason) {
  return BadData("it cannot be decompressed: {}",
                 reason == nullptr ? "it is damaged or cut short" : reason);
}

template <typename Reader>
Stream StreamOf(std::shared_ptr<Reader> reader) {
  return Stream([reader = std::move(reader)](char* buffer, size_t size) {
    return reader->Read(buffer, size);
  });
}

// libarchive reads gzip too, but does not check its CRC.
class GzipReader {
 public:
  explicit GzipReader(Stream packed) : packed_(std::move(packed)) {
    constexpr int kGzipWrapper = 16;
    inflateInit2(&state_, MAX_WBITS + kGzipWrapper);
  }
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader() { inflateEnd(&state_); }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    state_.next_out = reinterpret_cast<Bytef*>(buffer);
    state_.avail_out = static_cast<uInt>(size);
    while (state_.avail_out == size) {
      // Members follow one another, and zeros may pad the last.
      while (between_members_ && packed_.Peek(1).starts_with('\0')) {
        packed_.Skip(1);
      }
      const std::string_view bytes = packed_.Peek(1);
      TAMIS_RETURN_IF_ERROR(packed_.status());
      if (bytes.empty() && between_members_) break;
      state_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
      state_.avail_in = static_cast<uInt>(bytes.size());
      const int result = inflate(&state_, Z_NO_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END) {
        return CannotUnpack(state_.msg);
      }
      packed_.Skip(bytes.size() - state_.avail_in);
      between_members_ = result == Z_STREAM_END;
      if (between_members_) inflateReset(&state_);
    }
    return size - state_.avail_out;
  }

 private:
  Stream packed_;
  z_stream state_{};
  bool between_members_ = false;
};

class ArchiveReader {
 public:
  absl::Status OpenRaw(Stream packed) {
    packed_ = std::move(packed);
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    const auto supply = [](archive*, void* data, const void** buffer) {
      Stream& stream = *static_cast<Stream*>(data);
      const std::string_view bytes = stream.Peek(1);
      stream.Skip(bytes.size());
      *buffer = bytes.data();
      return stream.status().ok() ? std::ssize(bytes) : la_ssize_t{-1};
    };
    return Check(
        archive_read_open(archive_.get(), &*packed_, nullptr, supply, nullptr));
  }

  // Reads `bytes` if there is no `file`.
  absl::Status OpenZip(std::shared_ptr<const File> file,
                       std::string_view bytes) {
    constexpr size_t kBlockBytes = size_t{64} << 10;
    archive_read_support_format_zip_seekable(archive_.get());
    file_ = std::move(file);
    if (file_ == nullptr) {
      return Check(
          archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()));
    }
    if (lseek(file_->fd(), 0, SEEK_SET) != 0) {
      return SystemError("rewind", file_->path());
    }
    return Check(
        archive_read_open_fd(archive_.get(), file_->fd(), kBlockBytes));
  }

  // Moves on to the next file, or to the end.
  absl::Status Next() {
    while (true) {
      archive_entry* entry = nullptr;
      const int result = archive_read_next_header(archive_.get(), &entry);
      ended_ = result == ARCHIVE_EOF;
      if (ended_) return absl::OkStatus();
      // A name that the locale cannot spell is only a warning, and is null.
      if (result != ARCHIVE_WARN) TAMIS_RETURN_IF_ERROR(Check(result));
      const char* spelled = archive_entry_pathname(entry);
      name_ = spelled == nullptr ? "" : spelled;
      if (archive_entry_filetype(entry) != AE_IFDIR) return absl::OkStatus();
    }
  }

  bool ended() const { return ended_; }
  const std::string& name() const { return name_; }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    if (ended_) return 0;
    const la_ssize_t count = archive_read_data(archive_.get(), buffer, size);
    if (count < 0) return Check(ARCHIVE_FATAL);
    return static_cast<size_t>(count);
  }

 private:
  absl::Status Check(int result) const {
    if (result == ARCHIVE_OK) return absl::OkStatus();
    if (packed_) TAMIS_RETURN_IF_ERROR(packed_->status());
    return CannotUnpack(archive_error_string(archive_.get()));
  }

  // The bytes come from one of these.
  std::optional<Stream> packed_;
  std::shared_ptr<const File> file_;

  const std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(),
                                                             archive_read_free};
  bool ended_ = false;
  std::string name_;
};

}  // namespace

Stream UnpackGzip(Stream packed) {
  return StreamOf(std::make_shared<GzipReader>(std::move(packed)));
}

absl::StatusOr<Stream> UnpackOther(Stream packed) {
  auto reader = std::make_shared<ArchiveReader>();
  TAMIS_RETURN_IF_ERROR(reader->OpenRaw(std::move(packed)));
  TAMIS_RETURN_IF_ERROR(reader->Next());
  return StreamOf(std::move(reader));
}

absl::StatusOr<Zip> Zip::InFile(std::shared_ptr<const File> file,
                                Stream* start) {
  if (lseek(file->fd(), 0, SEEK_CUR) < 0) {
    TAMIS_ASSIGN_OR_RETURN(File copy, TemporaryFile());
    for (std::string_view bytes; !(bytes = start->Peek(1)).empty();) {
      TAMIS_RETURN_IF_ERROR(copy.Write(bytes));
      start->Skip(bytes.size());
    }
    TAMIS_RETURN_IF_ERROR(start->status());
    file = std::make_shared<File>(std::move(copy));
  }
  return Listed(Zip(std::move(file), {}));
}

absl::StatusOr<Zip> Zip::InMemory(std::string_view bytes) {
  return Listed(Zip(nullptr, bytes));
}

absl::StatusOr<Zip> Zip::Listed(Zip zip) {
  ArchiveReader reader;
  TAMIS_RETURN_IF_ERROR(reader.OpenZip(zip.file_, zip.bytes_));
  while (true) {
    TAMIS_RETURN_IF_ERROR(reader.Next());
    if (reader.ended()) return zip;
    zip.names_.push_back(reader.name());
  }
}

bool Zip::Has(std::string_view name) const {
  return std::ranges::any_of(names_, [name](const std::string& other) {
    return EqualsIgnoreCase(name, other);
  });
}

absl::StatusOr<Stream> Zip::Open(std::string_view name) const {
  auto reader = std::make_shared<ArchiveReader>();
  TAMIS_RETURN_IF_ERROR(reader->OpenZip(file_, bytes_));
  do {
    TAMIS_RETURN_IF_ERROR(reader->Next());
    if (reader->ended()) {
      return BadData("it is damaged: it lacks {}", OneLine(name));
    }
  } while (!EqualsIgnoreCase(reader->name(), name));
  return StreamOf(std::move(reader));
}

absl::StatusOr<File> TemporaryFile() {
  std::error_code error;
  const std::string folder = std::filesystem::temp_directory_path(error);
  return error ? Unavailable("there is no folder for temporary files: {}",
                             error.message())
               : File::Unnamed(folder);
}

}  // namespace tamis
