#include "util/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <thread>

#include "util/status.h"

namespace tamis {
namespace {

// Writes of this size and alignment let the page cache use huge pages, which
// makes a mapped snapshot much cheaper to open and to probe.
constexpr size_t kBufferBytes = size_t{2} << 20;

absl::StatusOr<File> CreateUnique(const std::string& prefix) {
  std::string path = fmt::format("{}.XXXXXX{}", prefix, NewFile::kSuffix);
  const int fd = mkostemps(path.data(), NewFile::kSuffix.size(), O_CLOEXEC);
  if (fd < 0) return SystemError("create", prefix);
  return File(fd, path);
}

absl::Status GiveToDirectoryOwner(const File& file) {
  if (geteuid() != 0) return absl::OkStatus();
  struct stat directory {};
  if (stat(ParentDirectory(file.path()).c_str(), &directory) != 0 ||
      fchown(file.fd(), directory.st_uid, directory.st_gid) != 0) {
    return SystemError("set the owner of", file.path());
  }
  return absl::OkStatus();
}

// Whoever was let in to the file at `path` is let in to its successor.
absl::Status KeepAccess(const std::string& path, const File& file) {
  struct stat old {};
  if (stat(path.c_str(), &old) != 0) return absl::OkStatus();
  // The group's permissions are not for another group.
  if (fchown(file.fd(), -1, old.st_gid) != 0) old.st_mode &= ~S_IRWXG;
  if (fchmod(file.fd(), (old.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR) != 0) {
    return SystemError("set the permissions of", file.path());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SystemError(std::string_view action, std::string_view object) {
  const int error = errno;
  absl::StatusCode code = absl::StatusCode::kUnavailable;
  if (error == ENOENT || error == ENOTDIR) code = absl::StatusCode::kNotFound;
  if (error == EACCES || error == EPERM || error == EROFS) {
    code = absl::StatusCode::kPermissionDenied;
  }
  return {code, fmt::format("cannot {} {}: {}", action, object,
                            std::generic_category().message(error))};
}

absl::StatusOr<File> File::Open(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (fd < 0) return SystemError("open", path);
  return File(fd, path);
}

absl::StatusOr<File> File::Lock(const std::string& path, int operation,
                                Patience patience) {
  TAMIS_ASSIGN_OR_RETURN(File file, Open(path, O_RDONLY));
  // flock(2) has no time-out, so a wait with one has to keep trying.
  constexpr auto kPause = std::chrono::microseconds(500);
  const auto start = std::chrono::steady_clock::now();
  const int flags = patience == kForever ? operation : operation | LOCK_NB;
  while (TEMP_FAILURE_RETRY(flock(file.fd(), flags)) != 0) {
    if (errno != EWOULDBLOCK) return SystemError("lock", path);
    if ((operation & LOCK_NB) != 0)
      return absl::AbortedError(path + " is locked");
    if (std::chrono::steady_clock::now() - start > patience) {
      return Unavailable("another process holds the lock on {}", path);
    }
    std::this_thread::sleep_for(kPause);
  }
  return file;
}

absl::StatusOr<File> File::Unnamed(const std::string& directory) {
  TAMIS_ASSIGN_OR_RETURN(File file, CreateUnique(directory + "/spool"));
  unlink(file.path().c_str());
  return file;
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<size_t> File::Read(char* buffer, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer, size));
  if (count < 0) return SystemError("read", path_);
  return static_cast<size_t>(count);
}

absl::Status File::ReadAt(uint64_t offset, char* buffer, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        fd_, buffer + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) return SystemError("read", path_);
    if (count == 0) return Damaged("it is cut short");
    done += static_cast<size_t>(count);
  }
  return absl::OkStatus();
}

absl::Status File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
    if (count < 0) return SystemError("write", path_);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return absl::OkStatus();
}

absl::Status File::WriteAt(uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) return SystemError("write", path_);
    bytes.remove_prefix(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
  return absl::OkStatus();
}

absl::Status File::Sync() const {
  return fdatasync(fd_) == 0 ? absl::OkStatus() : SystemError("sync", path_);
}

absl::StatusOr<struct stat> File::Stat() const {
  struct stat status {};
  if (fstat(fd_, &status) != 0) return SystemError("examine", path_);
  return status;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string bytes;
  for (std::string block(4096, '\0');;) {
    TAMIS_ASSIGN_OR_RETURN(const size_t count,
                           file.Read(block.data(), block.size()));
    if (count == 0) return bytes;
    bytes.append(block, 0, count);
  }
}

bool FileStartsWith(const std::string& path, std::string_view prefix) {
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  std::string start(prefix.size(), '\0');
  return file.ok() && file->ReadAt(0, start.data(), start.size()).ok() &&
         start == prefix;
}

std::string ParentDirectory(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

absl::Status SyncDirectory(const std::string& path) {
  TAMIS_ASSIGN_OR_RETURN(const File directory, File::Open(path, O_RDONLY));
  return fsync(directory.fd()) == 0 ? absl::OkStatus()
                                    : SystemError("sync", path);
}

NewFile::NewFile(std::string path, Owner owner, const std::string& like)
    : path_(std::move(path)) {
  absl::StatusOr<File> file = CreateUnique(path_);
  status_ = file.status();
  if (!file.ok()) return;
  file_ = *std::move(file);
  if (owner == Owner::kCaller) return;
  status_ = GiveToDirectoryOwner(file_);
  if (status_.ok()) status_ = KeepAccess(like.empty() ? path_ : like, file_);
}

NewFile::~NewFile() {
  if (!published_ && file_.fd() >= 0) unlink(file_.path().c_str());
}

void NewFile::Append(std::string_view bytes) {
  while (status_.ok() && !bytes.empty()) {
    const std::string_view piece =
        bytes.substr(0, kBufferBytes - size_ % kBufferBytes);
    bytes.remove_prefix(piece.size());
    size_ += piece.size();
    if (piece.size() == kBufferBytes) {
      status_ = file_.WriteAt(size_ - piece.size(), piece);
    } else {
      buffer_ += piece;
      if (size_ % kBufferBytes == 0) Flush(/*sync=*/false).IgnoreError();
    }
  }
}

void NewFile::Overwrite(uint64_t offset, std::string_view bytes) {
  if (Flush(/*sync=*/false).ok()) status_ = file_.WriteAt(offset, bytes);
}

absl::Status NewFile::Flush(bool sync) {
  if (status_.ok()) status_ = file_.WriteAt(size_ - buffer_.size(), buffer_);
  buffer_.clear();
  if (status_.ok() && sync) status_ = file_.Sync();
  return status_;
}

absl::Status NewFile::Publish(bool durable) {
  TAMIS_RETURN_IF_ERROR(Flush(durable));
  if (rename(file_.path().c_str(), path_.c_str()) != 0) {
    return SystemError("write", path_);
  }
  published_ = true;
  return durable ? SyncDirectory(ParentDirectory(path_)) : absl::OkStatus();
}

}  // namespace tamis
