#ifndef TAMIS_STORE_SEALED_PART_H_
#define TAMIS_STORE_SEALED_PART_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "util/coding.h"
#include "util/file.h"
#include "util/mapping.h"

namespace tamis {

// A run of encoded bytes in a file, which starts on a cache line and can be
// used where it lies. The file's header holds this description of it.
struct SealedPart {
  // Appends what `encode` writes.
  static SealedPart Write(NewFile* file,
                          const std::function<void(Encoder*)>& encode);

  // Returns a decoder of the bytes in `*memory`, after a `check` of them. A
  // `private_copy` is safe from whatever later happens to the file.
  absl::StatusOr<Decoder> Read(const File& file, bool private_copy,
                               Mapping* memory, bool check = true) const;

  uint64_t offset = 0, size = 0, checksum = 0;
};

}  // namespace tamis

#endif  // TAMIS_STORE_SEALED_PART_H_
