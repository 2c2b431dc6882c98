#include "store/snapshot.h"

#include <fcntl.h>

#include <array>

#include "util/status.h"

namespace tamis {
namespace {

// Change this with the layout of anything that State::Save() writes.
constexpr std::array<char, 8> kMagic = {'T', 'A', 'M', 'I', 'S', 'S', '0', '3'};

struct Header {
  std::array<char, 8> magic = kMagic;
  SealedPart fitted;  // An update has only its checksum.
  SealedPart counts, changing;
};

struct OpenSnapshot {
  File file;
  Header header;
};

absl::StatusOr<OpenSnapshot> Open(const std::string& path) {
  OpenSnapshot opened;
  TAMIS_ASSIGN_OR_RETURN(opened.file, File::Open(path, O_RDONLY));
  TAMIS_RETURN_IF_ERROR(opened.file.ReadAt(
      0, reinterpret_cast<char*>(&opened.header), sizeof(Header)));
  if (opened.header.magic == kMagic) return opened;
  return Damaged("{} is of another version", path);
}

// Sets the snapshot's `changing` and `point`, and returns a decoder of the
// rest.
absl::StatusOr<Decoder> ReadChanging(const OpenSnapshot& opened, Log* log,
                                     bool private_copy, Snapshot* snapshot) {
  TAMIS_ASSIGN_OR_RETURN(Decoder in,
                         opened.header.changing.Read(opened.file, private_copy,
                                                     &snapshot->changing));
  snapshot->changing_bytes = opened.header.changing.size;
  const LogPoint point = snapshot->point = in.Get<LogPoint>();
  // The log may have grown, and been saved again, since it was opened.
  TAMIS_ASSIGN_OR_RETURN(const bool same_log, log->Poll());
  const LogPoint& end = log->end();
  if (!same_log || point.generation != end.generation ||
      (point.offset >= end.offset && point != end)) {
    return absl::AbortedError(opened.file.path() + " is of another log");
  }
  return in;
}

}  // namespace

absl::Status Snapshot::CheckCounts() {
  if (unchecked_counts) TAMIS_RETURN_IF_ERROR(unchecked_counts->Check(counts));
  unchecked_counts.reset();
  return absl::OkStatus();
}

void WriteSnapshot(const State& state, const LogPoint& point,
                   const std::function<uint64_t(uint32_t)>& place,
                   const Snapshot* updated, NewFile* file) {
  Header header;
  file->Append(BytesOf(header));
  Encoder nowhere([](std::string_view /*bytes*/) {});
  if (updated != nullptr) {
    header.fitted.checksum = updated->fitted_checksum;
  } else {
    header.fitted = SealedPart::Write(file, [&](Encoder* out) {
      state.model().Save({out, &nowhere, &nowhere});
    });
    header.counts = SealedPart::Write(file, [&](Encoder* out) {
      state.model().Save({&nowhere, &nowhere, out});
    });
  }
  header.changing = SealedPart::Write(file, [&](Encoder* out) {
    out->Put(point);
    state.Save(place, {&nowhere, out, &nowhere});
  });
  file->Overwrite(0, BytesOf(header));
}

absl::StatusOr<Snapshot> ReadSnapshot(const std::string& path,
                                      const std::string& update_path, Log* log,
                                      bool private_copy, State* state) {
  Snapshot snapshot;
  TAMIS_ASSIGN_OR_RETURN(const OpenSnapshot whole, Open(path));
  snapshot.fitted_checksum = whole.header.fitted.checksum;
  absl::StatusOr<Decoder> changing;
  if (const absl::StatusOr<OpenSnapshot> update = Open(update_path);
      update.ok() &&
      update->header.fitted.checksum == snapshot.fitted_checksum) {
    changing = ReadChanging(*update, log, private_copy, &snapshot);
  }
  if (!changing.ok()) {
    TAMIS_ASSIGN_OR_RETURN(changing,
                           ReadChanging(whole, log, private_copy, &snapshot));
  }
  TAMIS_ASSIGN_OR_RETURN(
      Decoder fitted,
      whole.header.fitted.Read(whole.file, private_copy, &snapshot.fitted));
  // The first lesson would copy these tables anyway.
  if (private_copy) changing->set_transient();
  snapshot.unchecked_counts = whole.header.counts;
  TAMIS_ASSIGN_OR_RETURN(snapshot.counts,
                         whole.header.counts.Load(whole.file, private_copy));
  Decoder counts(whole.header.counts.BytesIn(snapshot.counts));
  TAMIS_RETURN_IF_ERROR(
      state->Load([log](uint64_t offset) { return log->At(offset); },
                  {&fitted, &*changing, &counts}));
  if (private_copy) snapshot.changing = {};
  return snapshot;
}

}  // namespace tamis
