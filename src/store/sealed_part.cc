#include "store/sealed_part.h"

#include "util/hash.h"
#include "util/status.h"

namespace tamis {

constexpr uint64_t kCacheLine = 64;

SealedPart SealedPart::Write(NewFile* file,
                             const std::function<void(Encoder*)>& encode) {
  file->Append(std::string(-file->size() % kCacheLine, '\0'));
  const uint64_t offset = file->size();
  StreamHash hash;
  Encoder out([&](std::string_view bytes) {
    hash.Add(bytes);
    file->Append(bytes);
  });
  encode(&out);
  return {offset, out.position(), hash.value()};
}

absl::StatusOr<Decoder> SealedPart::Read(const File& file, bool private_copy,
                                         Mapping* memory) const {
  TAMIS_ASSIGN_OR_RETURN(*memory, Load(file, private_copy));
  TAMIS_RETURN_IF_ERROR(Check(*memory));
  return Decoder(BytesIn(*memory));
}

absl::StatusOr<Mapping> SealedPart::Load(const File& file,
                                         bool private_copy) const {
  TAMIS_ASSIGN_OR_RETURN(const struct stat status, file.Stat());
  const auto file_size = static_cast<uint64_t>(status.st_size);
  if (offset % kCacheLine != 0 || offset > file_size ||
      size > file_size - offset) {
    return Damaged("it is cut short");
  }
  if (!private_copy)
    return Mapping::OfFile(file.fd(), offset + size, /*writable=*/false);
  Mapping copy = Mapping::Anonymous(size);
  TAMIS_RETURN_IF_ERROR(file.ReadAt(offset, copy.data(), size));
  return copy;
}

absl::Status SealedPart::Check(const Mapping& memory) const {
  return Hash(BytesIn(memory)) == checksum
             ? absl::OkStatus()
             : Damaged("it does not match its checksum");
}

}  // namespace tamis
