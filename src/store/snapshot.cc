#include "store/snapshot.h"

#include <fcntl.h>

#include <optional>

#include "store/sealed_part.h"
#include "util/status.h"

namespace tamis {
namespace {

// Change this with the layout of anything that State::Save() writes.
constexpr std::array<char, 8> kMagic = {'T', 'A', 'M', 'I', 'S', 'S', '0', '5'};

enum Part { kFitted, kChanging, kFittedRest, kChangingRest };

struct Header {
  uint64_t ChangingBytes() const {
    return parts[kChanging].size + parts[kChangingRest].size;
  }

  std::array<char, 8> magic = kMagic;
  // Of kFitted, the smaller files have only the checksum.
  std::array<SealedPart, 4> parts;
};

struct OpenFile {
  File file;
  Header header;
};

absl::StatusOr<OpenFile> Open(const std::string& path) {
  OpenFile opened;
  TAMIS_ASSIGN_OR_RETURN(opened.file, File::Open(path, O_RDONLY));
  TAMIS_RETURN_IF_ERROR(opened.file.ReadAt(
      0, reinterpret_cast<char*>(&opened.header), sizeof(Header)));
  if (opened.header.magic == kMagic) return opened;
  return Damaged("{} is of another version", path);
}

// The parts of one point of the log.
struct Reading {
  absl::Status Read(const OpenFile& opened, Part part) {
    TAMIS_ASSIGN_OR_RETURN(
        decoders[part],
        opened.header.parts[part].Read(opened.file, options.private_copy,
                                       &snapshot.parts[part]));
    return absl::OkStatus();
  }

  absl::Status ReadChanging(const OpenFile& opened, SnapshotFile kind,
                            Log* log) {
    const auto& parts = opened.header.parts;
    TAMIS_RETURN_IF_ERROR(Read(opened, kChanging));
    const auto point = decoders[kChanging]->Get<LogPoint>();
    // The log may have grown, and been saved again, since it was opened.
    TAMIS_ASSIGN_OR_RETURN(const bool same_log, log->Poll());
    const LogPoint& end = log->end();
    if (!same_log || point.generation != end.generation ||
        parts[kFitted].checksum != snapshot.fitted_checksum ||
        (point != end &&
         (point.offset >= end.offset || kind == SnapshotFile::kScoring))) {
      return absl::AbortedError(opened.file.path() + " is of another log");
    }
    snapshot.point = point;
    snapshot.changing_bytes = opened.header.ChangingBytes();
    snapshot.only_scoring = options.only_scoring && point == end;
    return snapshot.only_scoring ? absl::OkStatus()
                                 : Read(opened, kChangingRest);
  }

  Decoder* decoder(Part part) {
    return decoders[part] ? &*decoders[part] : nullptr;
  }

  const Snapshot::Options options;
  Snapshot snapshot;
  std::array<std::optional<Decoder>, 4> decoders;
};

}  // namespace

std::string SnapshotPath(const std::string& directory, SnapshotFile file) {
  constexpr std::array kNames = {"/snapshot", "/snapshot-update",
                                 "/snapshot-scoring"};
  return directory + kNames[static_cast<size_t>(file)];
}

absl::StatusOr<Snapshot> Snapshot::Read(const std::string& directory, Log* log,
                                        const Options& options, State* state) {
  using enum SnapshotFile;
  TAMIS_ASSIGN_OR_RETURN(const OpenFile whole, Open(SnapshotPath(directory)));
  Reading reading{options};
  Snapshot& snapshot = reading.snapshot;
  snapshot.fitted_checksum = whole.header.parts[kFitted].checksum;
  const auto is_usable = [&](SnapshotFile kind) {
    const absl::StatusOr<OpenFile> later = Open(SnapshotPath(directory, kind));
    return later.ok() && reading.ReadChanging(*later, kind, log).ok();
  };
  if (!(options.only_scoring && is_usable(kScoring)) && !is_usable(kUpdate)) {
    TAMIS_RETURN_IF_ERROR(reading.ReadChanging(whole, kWhole, log));
  }
  TAMIS_RETURN_IF_ERROR(reading.Read(whole, kFitted));
  if (!snapshot.only_scoring) {
    TAMIS_RETURN_IF_ERROR(reading.Read(whole, kFittedRest));
  }
  const Parts<Decoder> parts = {
      reading.decoder(kFitted), reading.decoder(kChanging),
      reading.decoder(kFittedRest), reading.decoder(kChangingRest)};
  // The first lesson would copy these tables anyway.
  const bool copied = options.private_copy && parts.for_learning();
  if (copied) {
    parts.changing->set_transient();
    parts.changing_rest->set_transient();
  }
  TAMIS_RETURN_IF_ERROR(
      state->Load([log](uint64_t offset) { return log->At(offset); }, parts));
  if (copied) {
    snapshot.parts[kChanging] = {};
    snapshot.parts[kChangingRest] = {};
  }
  return std::move(snapshot);
}

void Snapshot::Write(SnapshotFile kind, const State& state,
                     const LogPoint& later,
                     const std::function<uint64_t(uint32_t)>& place,
                     NewFile* file) {
  Header header;
  header.parts[kFitted].checksum = fitted_checksum;
  file->Append(BytesOf(header));
  Encoder nowhere([](std::string_view /*bytes*/) {});
  Encoder* const none = &nowhere;
  if (kind == SnapshotFile::kWhole) {
    header.parts[kFitted] = SealedPart::Write(file, [&](Encoder* out) {
      state.model().Save({out, none});
    });
    header.parts[kFittedRest] = SealedPart::Write(file, [&](Encoder* out) {
      state.model().Save({none, none, out, none});
    });
  }
  header.parts[kChanging] = SealedPart::Write(file, [&](Encoder* out) {
    out->Put(later);
    state.Save(place, {none, out});
  });
  if (kind != SnapshotFile::kScoring) {
    header.parts[kChangingRest] = SealedPart::Write(file, [&](Encoder* out) {
      state.Save(place, {none, none, none, out});
    });
  }
  file->Overwrite(0, BytesOf(header));
  if (kind == SnapshotFile::kScoring) return;
  point = later;
  fitted_checksum = header.parts[kFitted].checksum;
  changing_bytes = header.ChangingBytes();
}

}  // namespace tamis
