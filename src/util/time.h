#ifndef TAMIS_UTIL_TIME_H_
#define TAMIS_UTIL_TIME_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace tamis {

// Unix microseconds for an ISO 8601 date or time, which is local unless it has
// a zone; for Unix seconds; or for an age such as "90m", "12h" or "7d".
absl::StatusOr<int64_t> ParseTime(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_UTIL_TIME_H_
