#include "store/spool.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "util/coding.h"
#include "util/file.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kMaxRemovals = 16;  // In one record.
constexpr size_t kSmallBytes = size_t{256} << 10;
constexpr size_t kChunkBytes = size_t{8} << 20;
constexpr size_t kFileChunkBytes = size_t{64} << 20;

absl::StatusOr<Mapping> MapUnnamedFile(const std::string& directory,
                                       size_t size) {
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Unnamed(directory));
  // Claiming the space now makes a full disk an error and not a signal.
  errno = posix_fallocate(file.fd(), 0, static_cast<off_t>(size));
  if (errno != 0) return SystemError("write in", directory);
  return Mapping::OfFile(file.fd(), size, /*writable=*/true);
}

}  // namespace

absl::StatusOr<char*> Spool::Allocate(size_t payload) {
  const size_t size = Record::BytesFor(payload);
  if (size > room_) {
    if (bytes_ + size <= kSmallBytes) {
      room_ = std::max(size, bytes_);
      next_ = small_chunks_.emplace_back(room_).data();
    } else {
      if (bytes_ < memory_bytes_ || directory_.empty()) {
        chunks_.push_back(Mapping::Anonymous(std::max(size, kChunkBytes)));
      } else {
        TAMIS_ASSIGN_OR_RETURN(
            chunks_.emplace_back(),
            MapUnnamedFile(directory_, std::max(size, kFileChunkBytes)));
      }
      room_ = chunks_.back().size();
      next_ = chunks_.back().data();
    }
  }
  room_ -= size;
  bytes_ += size;
  return std::exchange(next_, next_ + size);
}

absl::StatusOr<Record> Spool::Add(RecordType type, std::string_view payload) {
  TAMIS_ASSIGN_OR_RETURN(char* data, Allocate(payload.size()));
  payload.copy(data + sizeof(Record::Header), payload.size());
  return Record::Seal(data, type, payload.size());
}

absl::Status Spool::AddRemovals(RecordType type,
                                std::span<const Removal> removals,
                                std::vector<Record>* records) {
  while (!removals.empty()) {
    const auto some = removals.first(std::min(removals.size(), kMaxRemovals));
    TAMIS_ASSIGN_OR_RETURN(records->emplace_back(), Add(type, BytesOf(some)));
    removals = removals.subspan(some.size());
  }
  return absl::OkStatus();
}

}  // namespace tamis
