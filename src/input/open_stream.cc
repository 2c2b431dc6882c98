#include "input/open_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "input/readers.h"
#include "input/unpack.h"
#include "util/file.h"
#include "util/status.h"

namespace tamis {
namespace {

// Reads only as far as the bytes agree with `signature`, where a '?' stands for
// any byte. libarchive would tell by itself, but reads far ahead to do so,
// which would hold up a pipe.
bool StartsWith(Stream* stream, std::string_view signature) {
  for (size_t i = 0; i < signature.size(); ++i) {
    const std::string_view start = stream->Peek(i + 1);
    if (start.size() <= i) return false;
    if (signature[i] != '?' && signature[i] != start[i]) return false;
  }
  return true;
}

// pzstd starts with a frame to skip, whose first byte is from 0x50 to 0x5f.
bool IsZstd(Stream* stream) {
  const std::string_view start = stream->Peek(1);
  return !start.empty() && (start[0] & 0xf0) == 0x50
             ? StartsWith(stream, "?\x2a\x4d\x18")
             : StartsWith(stream, "\x28\xb5\x2f\xfd");
}

// Returns once `file` has something to read.
absl::Status Await(const File& file, PipeWatcher* watcher) {
  constexpr std::chrono::milliseconds kPatience(200);
  pollfd ready = {file.fd(), POLLIN, 0};
  if (poll(&ready, 1, 0) != 0) return absl::OkStatus();
  TAMIS_RETURN_IF_ERROR(watcher->Idle());
  for (bool waiting = true; waiting;) {
    const auto start = PipeWatcher::Clock::now();
    waiting = poll(&ready, 1, kPatience.count()) == 0;
    TAMIS_RETURN_IF_ERROR(watcher->Waited(PipeWatcher::Clock::now() - start));
  }
  return absl::OkStatus();
}

absl::StatusOr<OpenedFile> OpenZip(const Zip& zip, const std::string& path,
                                   const SheetOptions& sheet) {
  if (IsOfficeDocument(zip)) {
    TAMIS_ASSIGN_OR_RETURN(Stream rows, OpenSheet(zip, sheet));
    return OpenedFile{std::move(rows), path, /*sheet=*/true};
  }
  std::vector<std::string> names = zip.names();
  std::erase_if(names, [](const std::string& name) {
    return name.starts_with("__MACOSX/") || IsClutter(name);
  });
  if (names.size() != 1) {
    return BadData("it is a zip archive of {} files; unpack it first",
                   names.size());
  }
  TAMIS_ASSIGN_OR_RETURN(Stream only, zip.Open(names[0]));
  return OpenedFile{std::move(only), names[0]};
}

}  // namespace

absl::StatusOr<OpenedFile> OpenStream(const std::string& path,
                                      const SheetOptions& sheet,
                                      PipeWatcher* watcher) {
  auto file = std::make_shared<File>();
  if (path == "-") {
    *file = File(dup(STDIN_FILENO), "standard input");
  } else {
    TAMIS_ASSIGN_OR_RETURN(*file, File::Open(path, O_RDONLY));
  }
  const auto told = std::make_shared<PipeWatcher*>();
  Stream stream(
      [file, told](char* buffer, size_t size) -> absl::StatusOr<size_t> {
        if (*told != nullptr) TAMIS_RETURN_IF_ERROR(Await(*file, *told));
        return file->Read(buffer, size);
      });
  if (StartsWith(&stream, Zip::kSignature)) {
    TAMIS_ASSIGN_OR_RETURN(const Zip zip, Zip::InFile(file, &stream));
    return OpenZip(zip, path, sheet);
  }
  if (StartsWith(&stream, "\x1f\x8b")) {
    stream = UnpackGzip(std::move(stream));
  } else if (IsZstd(&stream) || StartsWith(&stream, "\3757zXZ") ||
             StartsWith(&stream, "BZh?1AY")) {
    TAMIS_ASSIGN_OR_RETURN(stream, UnpackOther(std::move(stream)));
  } else {
    // Compressed bytes are not known to be good until their end, so a pause in
    // them is no time to act on what has come.
    *told = watcher;
  }
  return OpenedFile{std::move(stream), path};
}

}  // namespace tamis
