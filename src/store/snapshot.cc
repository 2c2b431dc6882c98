#include "store/snapshot.h"

#include <fcntl.h>

#include <optional>

#include "store/check_note.h"
#include "store/sealed_part.h"
#include "util/status.h"

namespace tamis {
namespace {

// Change this with the layout of anything that State::Save() writes.
constexpr std::array<char, 8> kSnapshotMagic = {'T', 'A', 'M', 'I',
                                                'S', 'S', '0', '7'};

using enum Part;

constexpr size_t Place(Part part) { return static_cast<size_t>(part); }

struct SnapshotHeader {
  uint64_t DeltaBytes() const {
    return parts[Place(kDelta)].size + parts[Place(kDeltaCounts)].size;
  }

  std::array<char, 8> magic = kSnapshotMagic;
  // Of kBase, the smaller files have only the checksum.
  std::array<SealedPart, kSavedParts> parts;
};

struct OpenFile {
  File file;
  SnapshotHeader header;
  // On the largest part that scoring reads of this file.
  std::optional<CheckNote> note;
  Part noted;
};

absl::StatusOr<OpenFile> Open(const std::string& directory, SnapshotFile kind,
                              const Snapshot::Options& options) {
  const std::string path = SnapshotPath(directory, kind);
  OpenFile opened{.noted = kind == SnapshotFile::kWhole ? kBase : kDelta};
  TAMIS_ASSIGN_OR_RETURN(opened.file, File::Open(path, O_RDONLY));
  if (options.only_scoring && !options.private_copy)
    opened.note.emplace(opened.file);
  TAMIS_RETURN_IF_ERROR(opened.file.ReadAt(
      0, reinterpret_cast<char*>(&opened.header), sizeof(SnapshotHeader)));
  if (opened.header.magic == kSnapshotMagic) return opened;
  return Damaged("{} is of another version", path);
}

// The parts of one point of the log.
struct Reading {
  absl::Status Read(const OpenFile& opened, Part part) {
    // All users' reports would take long to check, and one message reads few.
    const bool reports = part == kReports && snapshot.only_scoring;
    const bool noted =
        part == opened.noted && opened.note && opened.note->fresh();
    const bool check = options.private_copy || !(reports || noted);
    TAMIS_ASSIGN_OR_RETURN(decoders[Place(part)],
                           opened.header.parts[Place(part)].Read(
                               opened.file, options.private_copy,
                               &snapshot.parts[Place(part)], check));
    return absl::OkStatus();
  }

  absl::Status ReadDelta(const OpenFile& opened, SnapshotFile kind, Log* log) {
    TAMIS_RETURN_IF_ERROR(Read(opened, kDelta));
    const auto point = decoders[Place(kDelta)]->Get<LogPoint>();
    // The log may have grown, and been saved again, since it was opened.
    TAMIS_ASSIGN_OR_RETURN(const bool same_log, log->Poll());
    const LogPoint& end = log->end();
    if (!same_log || point.generation != end.generation ||
        opened.header.parts[Place(kBase)].checksum != snapshot.base_checksum ||
        (point != end &&
         (point.offset >= end.offset || kind == SnapshotFile::kScoring))) {
      return absl::AbortedError(opened.file.path() + " is of another log");
    }
    snapshot.point = point;
    snapshot.delta_bytes = opened.header.DeltaBytes();
    snapshot.only_scoring = options.only_scoring && point == end;
    return snapshot.only_scoring ? absl::OkStatus()
                                 : Read(opened, kDeltaCounts);
  }

  const Snapshot::Options options;
  Snapshot snapshot;
  std::array<std::optional<Decoder>, kSavedParts> decoders;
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
  TAMIS_ASSIGN_OR_RETURN(const OpenFile whole,
                         Open(directory, kWhole, options));
  Reading reading{options};
  Snapshot& snapshot = reading.snapshot;
  snapshot.base_checksum = whole.header.parts[Place(kBase)].checksum;
  const auto is_usable = [&](SnapshotFile kind) {
    const absl::StatusOr<OpenFile> later = Open(directory, kind, options);
    if (!later.ok() || !reading.ReadDelta(*later, kind, log).ok()) return false;
    if (later->note) later->note->Leave();
    return true;
  };
  if (!(options.only_scoring && is_usable(kScoring)) && !is_usable(kUpdate)) {
    TAMIS_RETURN_IF_ERROR(reading.ReadDelta(whole, kWhole, log));
  }
  TAMIS_RETURN_IF_ERROR(reading.Read(whole, kBase));
  if (whole.note) whole.note->Leave();
  TAMIS_RETURN_IF_ERROR(reading.Read(whole, kReports));
  if (!snapshot.only_scoring) {
    TAMIS_RETURN_IF_ERROR(reading.Read(whole, kBaseCounts));
  }
  State::Decoders parts{};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (reading.decoders[i]) parts[i] = &*reading.decoders[i];
  }
  // The first lesson would copy the delta's tables anyway.
  const bool copied = options.private_copy && !snapshot.only_scoring;
  for (const Part part : {kDelta, kDeltaCounts}) {
    if (copied) parts[Place(part)]->set_transient();
  }
  TAMIS_RETURN_IF_ERROR(
      state->Load(parts, [log](uint64_t offset) { return log->At(offset); }));
  for (const Part part : {kDelta, kDeltaCounts}) {
    if (copied) snapshot.parts[Place(part)] = {};
  }
  return std::move(snapshot);
}

void Snapshot::Write(SnapshotFile kind, const State& state,
                     const LogPoint& later,
                     const std::function<uint64_t(uint32_t)>& place,
                     NewFile* file) {
  SnapshotHeader header;
  header.parts[Place(kBase)].checksum = base_checksum;
  file->Append(BytesOf(header));
  const auto write = [&](Part part) {
    header.parts[Place(part)] = SealedPart::Write(file, [&](Encoder* out) {
      if (part == kDelta) out->Put(later);
      state.Save(part, place, out);
    });
  };
  if (kind == SnapshotFile::kWhole) {
    for (const Part part : {kBase, kReports, kBaseCounts}) write(part);
  }
  write(kDelta);
  if (kind != SnapshotFile::kScoring) write(kDeltaCounts);
  file->Overwrite(0, BytesOf(header));
  if (kind == SnapshotFile::kScoring) return;
  point = later;
  base_checksum = header.parts[Place(kBase)].checksum;
  delta_bytes = header.DeltaBytes();
}

}  // namespace tamis
