#ifndef TAMIS_SERVER_INFLATE_H_
#define TAMIS_SERVER_INFLATE_H_

#include <string_view>

#include "absl/status/status.h"
#include "server/limits.h"

namespace tamis {

// Each appends the decompressed bytes to `out`, and stops as soon as that is
// full. A failure means that `packed` is not valid.
absl::Status InflateZlib(std::string_view packed, Body* out);
absl::Status InflateZstd(std::string_view packed, Body* out);

}  // namespace tamis

#endif  // TAMIS_SERVER_INFLATE_H_
