#include "store/weights_file.h"

#include <fcntl.h>

#include <array>

#include "store/sealed_part.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr std::array<char, 8> kMagic = {'T', 'A', 'M', 'I', 'S', 'W', 'T', 'S'};

struct Header {
  std::array<char, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  SealedPart body;
};

absl::StatusOr<Mapping> Read(const File& file, bool private_copy,
                             State* state) {
  Header header;
  TAMIS_RETURN_IF_ERROR(
      file.ReadAt(0, reinterpret_cast<char*>(&header), sizeof(header)));
  TAMIS_RETURN_IF_ERROR(CheckFormatVersion(file.path(), header.version));
  Mapping memory;
  TAMIS_ASSIGN_OR_RETURN(Decoder in,
                         header.body.Read(file, private_copy, &memory));
  TAMIS_RETURN_IF_ERROR(state->Load({}, {&in, &in}));
  return memory;
}

}  // namespace

absl::Status WriteWeightsFile(const State& state, const std::string& path) {
  NewFile file(path, NewFile::Owner::kCaller);
  Header header;
  file.Append(BytesOf(header));
  header.body = SealedPart::Write(&file, [&](Encoder* out) {
    state.Save({}, {out, out});
  });
  file.Overwrite(0, BytesOf(header));
  return file.Publish(/*durable=*/true);
}

bool IsWeightsFile(const std::string& path) {
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  std::array<char, kMagic.size()> magic{};
  return file.ok() && file->ReadAt(0, magic.data(), magic.size()).ok() &&
         magic == kMagic;
}

absl::StatusOr<Mapping> ReadWeightsFile(const std::string& path,
                                        bool private_copy, State* state) {
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  absl::StatusOr<Mapping> memory = Read(file, private_copy, state);
  if (!absl::IsDataLoss(memory.status())) return memory;
  return Damaged("{} is not a whole file of weights: {}", path,
                 Message(memory.status()));
}

}  // namespace tamis
