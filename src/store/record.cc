#include "store/record.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

uint64_t Checksum(const Record& record) {
  // A seed would make XXH3 derive a new secret for each long record.
  return Hash(record.bytes().substr(sizeof(Record::Header))) ^
         (uint64_t{static_cast<uint32_t>(record.type())} << 32 |
          record.payload().size());
}

}  // namespace

absl::Status CheckFormatVersion(std::string_view what, uint64_t version) {
  if (version <= kFormatVersion) return absl::OkStatus();
  return Unsupported(
      "{} has format version {}, and this Tamis reads up to {}; upgrade Tamis",
      what, version, kFormatVersion);
}

Record Record::Seal(char* data, RecordType type, size_t payload) {
  std::fill(data + sizeof(Header) + payload, data + BytesFor(payload), 0);
  Header header = {static_cast<uint32_t>(payload), type, 0};
  std::memcpy(data, &header, sizeof(header));
  header.checksum = Checksum(Record(data));
  std::memcpy(data, &header, sizeof(header));
  return Record(data);
}

std::optional<Record> Record::Parse(std::string_view bytes) {
  constexpr std::array kTypes = {RecordType::kLesson,     RecordType::kOptions,
                                 RecordType::kForget,     RecordType::kRetire,
                                 RecordType::kBase,       RecordType::kPosition,
                                 RecordType::kFormat1Base};
  if (bytes.size() < sizeof(Header)) return std::nullopt;
  const Record record(bytes.data());
  if (std::find(kTypes.begin(), kTypes.end(), record.type()) == kTypes.end() ||
      record.bytes().size() > bytes.size() ||
      record.checksum() != Checksum(record)) {
    return std::nullopt;
  }
  return record;
}

}  // namespace tamis
