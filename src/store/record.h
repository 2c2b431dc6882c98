// The units of a model's log. docs/format.md has their layout.

#ifndef TAMIS_STORE_RECORD_H_
#define TAMIS_STORE_RECORD_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"

namespace tamis {

inline constexpr uint32_t kFormatVersion = 3;

// Fails if `version`, which is that of `what`, is newer.
absl::Status CheckFormatVersion(std::string_view what, uint64_t version);

// Each is four letters in the file.
enum class RecordType : uint32_t {
  kOptions = 0x5354504f,      // OPTS
  kLesson = 0x4e53454c,       // LESN
  kForget = 0x54475246,       // FRGT
  kRetire = 0x52495452,       // RTIR
  kBase = 0x32534142,         // BAS2
  kFormat1Base = 0x45534142,  // BASE
  kPosition = 0x4e534f50,     // POSN
};

// A view of a header, a payload, and zeros up to a multiple of eight bytes, in
// memory with that alignment.
class Record {
 public:
  struct Header {
    uint32_t size;  // Of the payload.
    RecordType type;
    uint64_t checksum;
  };

  static constexpr size_t BytesFor(size_t payload) {
    return sizeof(Header) + (payload + 7) / 8 * 8;
  }

  // Completes the record at `data`, whose payload is in place.
  static Record Seal(char* data, RecordType type, size_t payload);

  // The record at the start of `bytes`, if an intact one is there.
  static std::optional<Record> Parse(std::string_view bytes);

  Record() = default;
  explicit Record(const char* data) : data_(data) {}

  const char* data() const { return data_; }
  RecordType type() const { return header().type; }
  uint64_t checksum() const { return header().checksum; }
  bool is_base() const {
    return type() == RecordType::kBase || type() == RecordType::kFormat1Base;
  }
  std::string_view payload() const {
    return {data_ + sizeof(Header), header().size};
  }
  std::string_view bytes() const { return {data_, BytesFor(header().size)}; }

 private:
  const Header& header() const {
    return *reinterpret_cast<const Header*>(data_);
  }

  const char* data_ = nullptr;
};

// A kForget or kRetire record is an array of these.
struct Removal {
  uint64_t document;
  uint64_t uid;
};

inline std::span<const Removal> RemovalsIn(const Record& record) {
  const std::string_view payload = record.payload();
  return {reinterpret_cast<const Removal*>(payload.data()),
          payload.size() / sizeof(Removal)};
}

}  // namespace tamis

#endif  // TAMIS_STORE_RECORD_H_
