#ifndef TAMIS_STORE_REDIS_SHARED_STORE_H_
#define TAMIS_STORE_REDIS_SHARED_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "store/disk_store.h"

namespace tamis {

// A store whose changes go to the shared log at `url` first, and reach `local`
// from there in the order that every other machine sees too. With `follow`, a
// thread takes in the others' changes as they come, and the store opens even
// while the shared log is away.
absl::StatusOr<std::unique_ptr<Store>> NewSharedStore(
    std::unique_ptr<DiskStore> local, const std::string& url, bool follow);

}  // namespace tamis

#endif  // TAMIS_STORE_REDIS_SHARED_STORE_H_
