#ifndef TAMIS_UTIL_GUARDED_H_
#define TAMIS_UTIL_GUARDED_H_

#include <exception>
#include <new>

#include "absl/status/status.h"

namespace tamis {

inline const absl::Status& NoMemory() {
  static const auto* const kStatus = new absl::Status(
      absl::ResourceExhaustedError("there is not enough memory"));
  return *kStatus;
}

// Calls `work`, and returns what it throws as a failure. One task that runs
// out of memory must not end the daemon, and with it everyone's mail.
template <typename Work>
absl::Status Guarded(const Work& work) {
  const absl::Status& no_memory = NoMemory();  // Made before it runs out.
  try {
    work();
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return no_memory;
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace tamis

#endif  // TAMIS_UTIL_GUARDED_H_
