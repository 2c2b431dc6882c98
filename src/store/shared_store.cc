#include "store/shared_store.h"

#include "util/status.h"
namespace tamis {
absl::StatusOr<std::unique_ptr<Store>> NewSharedStore(
    std::unique_ptr<DiskStore>, const std::string&, bool) {
  return Unsupported("this build has no shared log");
}
}  // namespace tamis
