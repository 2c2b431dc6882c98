// Preloaded under the program, to put faults below the store.
//
// TAMIS_FAULT="KIND N" strikes at the Nth write, sync or rename:
//   fail   that call fails
//   full   from then on, no file can grow
//   crash  the process is killed
//
// TAMIS_FAULT_DISK names a folder that stands for the disk. For each inode it
// holds what was last synced: a file's bytes, or a directory's lines of "INODE
// NAME". A test makes of these what a power loss would leave.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace {

namespace fs = std::filesystem;

constexpr size_t kSectorBytes = 512;  // A write within one is never torn.

enum class Fault { kNone, kFail, kFull, kCrash };

Fault NextFault() {
  static std::atomic<int> calls = 0;
  const char* setting = std::getenv("TAMIS_FAULT");
  std::string kind;
  int at = 0;
  std::istringstream(setting == nullptr ? "" : setting) >> kind >> at;
  const int call = ++calls;
  if (call == at) std::fputs("fault injected\n", stderr);
  if (kind == "full" && call >= at) return Fault::kFull;
  if (call != at) return Fault::kNone;
  return kind == "crash" ? Fault::kCrash : Fault::kFail;
}

int Strike(Fault fault) {
  if (fault == Fault::kCrash) raise(SIGKILL);
  errno = fault == Fault::kFull ? ENOSPC : EIO;
  return -1;
}

// A second link keeps the inode's number from being used again.
std::string Pin(const fs::path& path, const fs::path& disk) {
  struct stat status {};
  stat(path.c_str(), &status);
  std::string inode = std::to_string(status.st_ino);
  linkat(AT_FDCWD, path.c_str(), AT_FDCWD, (disk / (inode + ".live")).c_str(),
         AT_SYMLINK_FOLLOW);
  return inode;
}

int Sync(int fd) {
  const Fault fault = NextFault();
  if (fault == Fault::kFail || fault == Fault::kCrash) return Strike(fault);
  const char* disk = std::getenv("TAMIS_FAULT_DISK");
  if (disk == nullptr) return 0;
  const fs::path path = "/proc/self/fd/" + std::to_string(fd);
  std::ofstream synced(fs::path(disk) / Pin(path, disk));
  if (!fs::is_directory(path)) {
    synced << std::ifstream(path).rdbuf();
    return 0;
  }
  for (const fs::path& file : fs::directory_iterator(path)) {
    synced << Pin(file, disk) << ' ' << file.filename().string() << '\n';
  }
  return 0;
}

ssize_t Write(int fd, const void* bytes, size_t size, off64_t offset) {
  const Fault fault = NextFault();
  struct stat status {};
  fstat(fd, &status);
  const bool grows = offset + static_cast<off64_t>(size) > status.st_size;
  if (fault == Fault::kNone || (fault == Fault::kFull && !grows)) {
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
  }
  if (size > kSectorBytes) syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
  return Strike(fault);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int fd) { return Sync(fd); }
int fdatasync(int fd) { return Sync(fd); }

ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  return Write(fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void* bytes, size_t size, off64_t offset) {
  return Write(fd, bytes, size, offset);
}

int rename(const char* from, const char* to) noexcept {
  const Fault fault = NextFault();
  if (fault == Fault::kFail || fault == Fault::kCrash) return Strike(fault);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
