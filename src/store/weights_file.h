// A file with a model's options and all that scoring reads, and no lessons.
// Users keep these, so its layout is part of the stored format.

#ifndef TAMIS_STORE_WEIGHTS_FILE_H_
#define TAMIS_STORE_WEIGHTS_FILE_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "store/state.h"
#include "util/mapping.h"

namespace tamis {

absl::Status WriteWeightsFile(const State& state, const std::string& path);

bool IsWeightsFile(const std::string& path);

// Loads `*state`, which must be new. It then refers to `memory`, which has room
// for each Part.
absl::Status ReadWeightsFile(const std::string& path, bool private_copy,
                             State* state, std::span<Mapping> memory);

}  // namespace tamis

#endif  // TAMIS_STORE_WEIGHTS_FILE_H_
