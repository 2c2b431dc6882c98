// The one way to the disk. Errors name the action, the file and the reason.

#ifndef TAMIS_UTIL_FILE_H_
#define TAMIS_UTIL_FILE_H_

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tamis {

// The status for the current errno.
absl::Status SystemError(std::string_view action, std::string_view object);

// Owns a file descriptor.
class File {
 public:
  // `flags` are those of open(2). A new file is private to its owner.
  static absl::StatusOr<File> Open(const std::string& path, int flags);

  // Opens `path` and takes its flock(2) lock, which lasts as long as the File.
  // Fails with kUnavailable if another process holds it for `patience`.
  using Patience = std::chrono::milliseconds;
  static constexpr Patience kForever = Patience::max();
  static absl::StatusOr<File> Lock(const std::string& path, int operation,
                                   Patience patience = kForever);

  // A file in `directory` that has no name, and so leaves nothing behind.
  static absl::StatusOr<File> Unnamed(const std::string& directory);

  File() = default;
  File(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(path_, other.path_);
    return *this;
  }
  ~File();

  int fd() const { return fd_; }
  const std::string& path() const { return path_; }

  // Reads up to `size` bytes; 0 at the end.
  absl::StatusOr<size_t> Read(char* buffer, size_t size) const;
  // Fails with kDataLoss if the file has fewer.
  absl::Status ReadAt(uint64_t offset, char* buffer, size_t size) const;
  absl::Status Write(std::string_view bytes) const;
  absl::Status WriteAt(uint64_t offset, std::string_view bytes) const;
  absl::Status Sync() const;
  absl::StatusOr<struct stat> Stat() const;

 private:
  int fd_ = -1;
  std::string path_;
};

absl::StatusOr<std::string> ReadFile(const std::string& path);

// False too if the file cannot be read.
bool FileStartsWith(const std::string& path, std::string_view prefix);

// The directory that holds `path`.
std::string ParentDirectory(const std::string& path);

absl::Status SyncDirectory(const std::string& path);

// A private file that appears under its name only once it is whole. Until then
// it has a temporary name, which is removed on destruction.
class NewFile {
 public:
  // Marks the temporary names.
  static constexpr std::string_view kSuffix = ".unfinished";

  enum class Owner {
    kCaller,
    // The file is a model's. Root's goes to the owner of the directory, and one
    // that replaces another keeps that one's group and permissions.
    kDirectory,
  };

  // `like` names another file than the one that is replaced to take the group
  // and permissions from.
  NewFile(std::string path, Owner owner, const std::string& like = {});
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  // These keep the first failure for Flush() or Publish() to return.
  void Append(std::string_view bytes);
  void Overwrite(uint64_t offset, std::string_view bytes);

  uint64_t size() const { return size_; }

  absl::Status Flush(bool sync);
  // If `durable`, the file and its name survive a power loss.
  absl::Status Publish(bool durable);

 private:
  std::string path_;
  File file_;
  std::string buffer_;
  uint64_t size_ = 0;
  absl::Status status_;
  bool published_ = false;
};

}  // namespace tamis

#endif  // TAMIS_UTIL_FILE_H_
