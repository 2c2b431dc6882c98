// For ThreadSanitizer builds. The distribution's Abseil is not instrumented, so
// its release of a Status that two threads share would look like a race. This
// definition takes its place, with the atomic step in view.

#include <atomic>
#include <cstdint>

#include "absl/base/config.h"
#include "absl/status/status.h"

#if ABSL_LTS_RELEASE_VERSION < 20240116
void absl::Status::UnrefNonInlined(uintptr_t rep) {
  auto* shared = RepToPointer(rep);
  if (shared->ref.fetch_sub(1, std::memory_order_acq_rel) == 1) delete shared;
}
#endif
