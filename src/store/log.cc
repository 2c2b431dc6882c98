#include "store/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <thread>

#include "tamis/settings.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr std::array<char, 8> kLogMagic = {'T', 'A', 'M', 'I',
                                           'S', 'L', 'O', 'G'};
constexpr size_t kMinMappedBytes = size_t{16} << 20;

struct LogHeader {
  std::array<char, 8> magic = kLogMagic;
  uint64_t version = kFormatVersion;
  LogPoint end;
  uint64_t checksum = 0;
};
static_assert(sizeof(LogHeader) == Log::kHeaderBytes);

uint64_t Checksum(const LogHeader& header) {
  return Hash(BytesOf(header).substr(0, offsetof(LogHeader, checksum)));
}

LogHeader HeaderFor(const LogPoint& end, uint64_t version = kFormatVersion) {
  LogHeader header{.version = version, .end = end};
  header.checksum = Checksum(header);
  return header;
}

absl::StatusOr<LogHeader> ReadHeader(const File& file) {
  LogHeader header;
  // A read can catch a writer halfway.
  for (int attempt = 0; attempt < 4; ++attempt) {
    header.magic = {};
    const ssize_t count = pread(file.fd(), &header, sizeof(header), 0);
    if (count < 0) return SystemError("read", file.path());
    if (count < ssize_t{sizeof(header)} || header.magic != kLogMagic) {
      return Damaged("it does not start like a Tamis log");
    }
    // A newer format may have another header. The checksum of a known format
    // gives away a version that is merely damaged.
    bool known = false;
    for (uint64_t version = kFormatVersion; version > 0 && !known; --version) {
      known = header.checksum == HeaderFor(header.end, version).checksum;
    }
    if (!known) {
      TAMIS_RETURN_IF_ERROR(CheckFormatVersion(file.path(), header.version));
    }
    if (header.checksum == Checksum(header)) return header;
    std::this_thread::yield();
  }
  return Damaged("its header does not match its checksum");
}

}  // namespace

bool IsLogFile(const std::string& path) {
  return FileStartsWith(path, BytesOf(kLogMagic));
}

void LogPoint::Pass(const Record& record) {
  offset += record.bytes().size();
  chain = Mix(chain, record.checksum());
}

absl::StatusOr<Log> Log::Open(const std::string& path) {
  Log log;
  TAMIS_ASSIGN_OR_RETURN(log.file_, File::Open(path, O_RDONLY));
  TAMIS_RETURN_IF_ERROR(log.ReadEnd());
  log.cursor_ = {log.end_.generation, kHeaderBytes, 0};
  return log;
}

absl::Status Log::ReadEnd() {
  TAMIS_ASSIGN_OR_RETURN(const LogHeader header, ReadHeader(file_));
  TAMIS_ASSIGN_OR_RETURN(const struct stat status, file_.Stat());
  if (static_cast<uint64_t>(status.st_size) < header.end.offset ||
      header.end.offset < kHeaderBytes) {
    return Damaged("it has {} of its {} bytes", status.st_size,
                   header.end.offset);
  }
  inode_ = status.st_ino;
  if (mappings_.empty() || mappings_.back().size() < header.end.offset) {
    TAMIS_ASSIGN_OR_RETURN(
        Mapping mapping,
        Mapping::OfFile(file_.fd(), 2 * header.end.offset + kMinMappedBytes,
                        /*writable=*/false));
    mappings_.push_back(std::move(mapping));
  }
  end_ = header.end;
  version_ = header.version;
  return absl::OkStatus();
}

absl::StatusOr<bool> Log::Poll() {
  struct stat status {};
  if (stat(path().c_str(), &status) != 0) return SystemError("open", path());
  if (status.st_ino != inode_) return false;
  TAMIS_RETURN_IF_ERROR(ReadEnd());
  return end_.generation == cursor_.generation &&
         (end_.offset > cursor_.offset || end_ == cursor_);
}

absl::StatusOr<Record> Log::ReadAt(LogPoint* point) const {
  const std::optional<Record> record =
      Record::Parse({At(point->offset).data(), end_.offset - point->offset});
  if (!record) {
    return Damaged("the record at byte {} does not match its checksum",
                   point->offset);
  }
  point->Pass(*record);
  if (point->offset == end_.offset && *point != end_) {
    return Damaged("its records do not match its header");
  }
  return *record;
}

absl::StatusOr<std::optional<Record>> Log::Next() {
  if (cursor_.offset >= end_.offset) return std::nullopt;
  TAMIS_ASSIGN_OR_RETURN(const Record record, ReadAt(&cursor_));
  return record;
}

absl::Status Log::Verify() const {
  for (LogPoint point = {end_.generation, kHeaderBytes, 0};
       point.offset < end_.offset;) {
    TAMIS_RETURN_IF_ERROR(ReadAt(&point).status());
  }
  ReleasePages();
  return absl::OkStatus();
}

absl::Status Log::Append(std::span<const Record> records) {
  if (writer_.fd() < 0) {
    // Whoever renamed this file into place may have died before syncing that.
    TAMIS_RETURN_IF_ERROR(SyncDirectory(ParentDirectory(path())));
    TAMIS_ASSIGN_OR_RETURN(writer_, File::Open(path(), O_WRONLY));
  }
  // Even "already known" must rest on records that are on the disk.
  if (records.empty()) return writer_.Sync();

  LogPoint end = end_;
  std::string bytes;
  for (const Record& record : records) {
    bytes += record.bytes();
    end.Pass(record);
  }
  absl::Status status = writer_.WriteAt(end_.offset, bytes);
  if (status.ok()) status = writer_.Sync();
  if (!status.ok()) {
    // Gives back the space. If this fails too, the bytes are merely unused.
    [[maybe_unused]] const int cut =
        ftruncate(writer_.fd(), static_cast<off_t>(end_.offset));
    return status;
  }
  status = writer_.WriteAt(0, BytesOf(HeaderFor(end)));
  if (status.ok()) status = writer_.Sync();
  if (!status.ok()) {
    writer_.WriteAt(0, BytesOf(HeaderFor(end_, version_))).IgnoreError();
    writer_.Sync().IgnoreError();
    return status;
  }
  return ReadEnd();
}

uint64_t Log::OffsetOf(const Record& record) const {
  const auto address = reinterpret_cast<uintptr_t>(record.data());
  for (const Mapping& mapping : mappings_) {
    const uint64_t offset =
        address - reinterpret_cast<uintptr_t>(mapping.data());
    if (offset < mapping.size()) return offset;
  }
  return 0;
}

void Log::ReleasePages() const {
  for (const Mapping& mapping : mappings_) mapping.Release();
}

LogWriter::LogWriter(const std::string& path, NewFile::Owner owner)
    : file_(path, owner), end_{RandomId(), Log::kHeaderBytes, 0} {
  file_.Append(BytesOf(LogHeader()));
  // Every commit rewrites the header, which must not make a huge page dirty.
  file_.Flush(/*sync=*/false).IgnoreError();
}

absl::StatusOr<std::vector<uint64_t>> LogWriter::WriteBase(const State& state) {
  const std::string options = FormatOptions(state.options());
  Write(RecordType::kOptions, options);
  std::vector<uint64_t> offsets;
  std::vector<char> copy;
  offsets.reserve(state.ledger().entries().size());
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    offsets.push_back(end_.offset);
    if (entry.gone()) continue;
    // The copy is checked, since the old log can be overwritten at any time.
    copy.assign(entry.record.data(), entry.record.data() + entry.bytes);
    Ledger::Entry copied = entry;
    copied.record = Record(copy.data());
    TAMIS_RETURN_IF_ERROR(Verify(copied));
    Write(copied.record);
  }
  // A second copy, far from the first, for salvage.
  Write(RecordType::kOptions, options);
  Write(RecordType::kBase, state.EncodeBase());
  return offsets;
}

void LogWriter::Write(const Record& record) {
  file_.Append(record.bytes());
  end_.Pass(record);
}

void LogWriter::Write(RecordType type, std::string_view payload) {
  Spool spool;
  Write(*spool.Add(type, payload));  // It cannot fail in memory.
}

absl::Status LogWriter::Publish() {
  file_.Overwrite(0, BytesOf(HeaderFor(end_)));
  return file_.Publish(/*durable=*/true);
}

}  // namespace tamis
