#include "store/snapshot.h"

#include <fcntl.h>

#include <array>

#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// Change this with the layout of anything that State::Save() writes.
constexpr std::array<char, 8> kMagic = {'T', 'A', 'M', 'I', 'S', 'S', '0', '1'};

// A cache line, so that the table's buckets are aligned after it.
struct alignas(64) Header {
  std::array<char, 8> magic = kMagic;
  uint64_t checksum = 0;  // Of all that follows the header.
  std::array<char, 48> unused{};
};

absl::StatusOr<Mapping> Contents(const std::string& path, bool private_copy) {
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  TAMIS_ASSIGN_OR_RETURN(const struct stat status, file.Stat());
  const auto size = static_cast<size_t>(status.st_size);
  if (size < sizeof(Header)) return Damaged("{} is cut short", path);
  if (!private_copy) {
    return Mapping::OfFile(file.fd(), size, /*writable=*/false);
  }
  Mapping copy = Mapping::Anonymous(size);
  for (size_t done = 0; done < size;) {
    TAMIS_ASSIGN_OR_RETURN(const size_t count,
                           file.Read(copy.data() + done, size - done));
    if (count == 0) return Damaged("{} is cut short", path);
    done += count;
  }
  return copy;
}

}  // namespace

void WriteSnapshot(const State& state, const LogPoint& point,
                   const std::function<uint64_t(uint32_t)>& place,
                   NewFile* file) {
  Header header;
  file->Append(BytesOf(header));
  StreamHash hash;
  Encoder out([&](std::string_view bytes) {
    hash.Add(bytes);
    file->Append(bytes);
  });
  out.Put(point);
  state.Save(place, &out);
  header.checksum = hash.value();
  file->Overwrite(0, BytesOf(header));
}

absl::StatusOr<Snapshot> ReadSnapshot(const std::string& path, Log* log,
                                      bool private_copy) {
  Snapshot snapshot;
  TAMIS_ASSIGN_OR_RETURN(snapshot.memory, Contents(path, private_copy));
  const auto header = Decoder(snapshot.memory.bytes()).Get<Header>();
  const std::string_view body = snapshot.memory.bytes().substr(sizeof(Header));
  if (header.magic != kMagic || header.checksum != Hash(body)) {
    return Damaged("{} does not match its checksum", path);
  }
  Decoder in(body);
  snapshot.point = in.Get<LogPoint>();
  // The log may have grown, and been saved again, since it was opened.
  TAMIS_ASSIGN_OR_RETURN(const bool same_log, log->Poll());
  const LogPoint& end = log->end();
  if (!same_log || snapshot.point.generation != end.generation ||
      (snapshot.point.offset >= end.offset && snapshot.point != end)) {
    return absl::AbortedError(path + " is of another log");
  }
  snapshot.state = std::make_unique<State>();
  TAMIS_RETURN_IF_ERROR(snapshot.state->Load(
      [log](uint64_t offset) { return log->At(offset); }, &in));
  return snapshot;
}

}  // namespace tamis
