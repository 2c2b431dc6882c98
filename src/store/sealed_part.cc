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
                                         Mapping* memory, bool check) const {
  TAMIS_ASSIGN_OR_RETURN(const struct stat status, file.Stat());
  const auto file_size = static_cast<uint64_t>(status.st_size);
  if (offset % kCacheLine != 0 || offset > file_size ||
      size > file_size - offset) {
    return Damaged("it is cut short");
  }
  if (private_copy) {
    *memory = Mapping::Anonymous(size);
    TAMIS_RETURN_IF_ERROR(file.ReadAt(offset, memory->data(), size));
  } else {
    TAMIS_ASSIGN_OR_RETURN(
        *memory, Mapping::OfFile(file.fd(), offset + size, /*writable=*/false));
  }
  const std::string_view bytes = memory->bytes().substr(memory->size() - size);
  if (check && Hash(bytes) != checksum)
    return Damaged("it does not match its checksum");
  return Decoder(bytes);
}

}  // namespace tamis
