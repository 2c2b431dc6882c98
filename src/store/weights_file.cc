#include "store/weights_file.h"

#include <fcntl.h>

#include <array>
#include <optional>

#include "store/sealed_part.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr std::array<char, 8> kWeightsMagic = {'T', 'A', 'M', 'I',
                                               'S', 'W', 'T', 'S'};

// It has the parts that scoring reads, which come first.
constexpr size_t kParts = static_cast<size_t>(Part::kDelta) + 1;

struct WeightsHeader {
  std::array<char, 8> magic = kWeightsMagic;
  uint64_t version = kFormatVersion;
  std::array<SealedPart, kParts> parts;  // Format 2 has only the first.
};

absl::Status Read(const File& file, bool private_copy, State* state,
                  std::span<Mapping> memory) {
  WeightsHeader header;
  TAMIS_RETURN_IF_ERROR(
      file.ReadAt(0, reinterpret_cast<char*>(&header), sizeof(header)));
  TAMIS_RETURN_IF_ERROR(CheckFormatVersion(file.path(), header.version));
  std::array<std::optional<Decoder>, kParts> decoders;
  State::Decoders parts{};
  for (size_t i = 0; i < kParts; ++i) {
    TAMIS_ASSIGN_OR_RETURN(
        decoders[i], header.parts[i].Read(file, private_copy, &memory[i]));
    parts[i] = &*decoders[i];
    if (header.version == 2) return state->LoadFormat2Weights(parts[i]);
  }
  return state->Load(parts, {});
}

}  // namespace

absl::Status WriteWeightsFile(const State& state, const std::string& path) {
  NewFile file(path, NewFile::Owner::kCaller);
  WeightsHeader header;
  file.Append(BytesOf(header));
  for (size_t i = 0; i < kParts; ++i) {
    header.parts[i] = SealedPart::Write(&file, [&](Encoder* out) {
      state.Save(static_cast<Part>(i), {}, out);
    });
  }
  file.Overwrite(0, BytesOf(header));
  return file.Publish(/*durable=*/true);
}

bool IsWeightsFile(const std::string& path) {
  return FileStartsWith(path, BytesOf(kWeightsMagic));
}

absl::Status ReadWeightsFile(const std::string& path, bool private_copy,
                             State* state, std::span<Mapping> memory) {
  TAMIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  absl::Status status = Read(file, private_copy, state, memory);
  if (!absl::IsDataLoss(status)) return status;
  return Damaged("{} is not a whole file of weights: {}", path,
                 Message(status));
}

}  // namespace tamis
