#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "store/directory.h"
#include "store/replay.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {

absl::StatusOr<uint64_t> SalvageModel(const std::string& directory) {
  const std::string path = LogPath(directory);
  // No lock file is to be made where there is no model.
  TAMIS_RETURN_IF_ERROR(File::Open(path, O_RDONLY).status());
  TAMIS_ASSIGN_OR_RETURN(const File lock, LockForMaintenance(directory));
  absl::StatusOr<std::unique_ptr<Replica>> whole =
      Replica::Load(directory, {.use_snapshot = false});
  if (whole.ok()) {
    TAMIS_ASSIGN_OR_RETURN(const auto state, Replayed(*(*whole)->state));
    TAMIS_RETURN_IF_ERROR(ReplaceLog(directory, *state, &(*whole)->log));
    return 0;
  }
  if (!absl::IsDataLoss(whole.status())) return whole.status();

  absl::StatusOr<Log> log = Log::Open(path);
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  TAMIS_ASSIGN_OR_RETURN(const struct stat status, file.Stat());
  TAMIS_ASSIGN_OR_RETURN(
      const Mapping mapping,
      Mapping::OfFile(file.fd(), static_cast<size_t>(status.st_size),
                      /*writable=*/false));
  // Where the header can be read, what lies past its end was never committed.
  const std::string_view bytes =
      mapping.bytes().substr(0, log.ok() ? log->end().offset : mapping.size());

  // Records start at multiples of eight, so the next intact one can be found.
  std::vector<Record> records;
  uint64_t lost = 0;
  for (size_t offset = Log::kHeaderBytes; offset < bytes.size();) {
    const std::optional<Record> record = Record::Parse(bytes.substr(offset));
    const size_t size = record ? record->bytes().size() : 8;
    offset += size;
    if (!record) {
      lost += size;
    } else if (!record->is_base() && record->type() != RecordType::kPosition) {
      records.push_back(*record);
    }
  }
  const auto options =
      std::ranges::find(records, RecordType::kOptions, &Record::type);
  if (options == records.end()) {
    return Damaged("nothing can be salvaged from {}: its options are lost",
                   path);
  }
  records.insert(records.begin(), Record(*options));
  TAMIS_ASSIGN_OR_RETURN(const auto state, Replayed(State(), records));

  const std::string kept =
      fmt::format("{}.damaged-{:06x}", path, RandomId() & 0xffffff);
  if (link(path.c_str(), kept.c_str()) != 0) return SystemError("create", kept);
  // A process that has not met the damage may still be learning.
  if (log.ok()) log->Seek(log->end());
  TAMIS_RETURN_IF_ERROR(
      ReplaceLog(directory, *state, log.ok() ? &*log : nullptr));
  // A cut or a bad header is damage too, though no unreadable record is left.
  return std::max<uint64_t>(lost, 1);
}

}  // namespace tamis
