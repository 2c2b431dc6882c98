#ifndef TAMIS_STORE_STORE_H_
#define TAMIS_STORE_STORE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "store/record.h"
#include "store/state.h"
#include "util/rw_lock.h"

namespace tamis {

struct Replica;

// Keeps a State and the records behind it. Thread-safe.
class Store {
 public:
  // Decides which records to add, in the light of the latest state. It may be
  // called more than once, and its records must last until the write returns.
  using Plan = std::function<absl::Status(const State&, std::vector<Record>*)>;

  // Holds the state still. Writers wait for it, so keep it briefly, and never
  // two at once.
  struct View {
    std::shared_lock<RwLock> lock;
    const State* state;  // Null while the store cannot be read.
    const absl::Status& failure;
  };

  virtual ~Store() = default;

  virtual View Read() const = 0;

  // State::options_hash(), without the lock.
  virtual uint64_t options_hash() const = 0;

  // Runs `plan` on the latest state, and stores nothing.
  virtual absl::Status Consult(const Plan& plan,
                               std::vector<Record>* records) = 0;

  // Calls `look` on a state that stays still, without holding up readers.
  virtual absl::Status Inspect(
      const std::function<absl::Status(const State&)>& look) const = 0;

  // Adds the records as events, all or none.
  virtual absl::Status Append(const Plan& plan) = 0;

  // Adds the records, all or none, as part of a replay. Other writers carry on
  // meanwhile. If it is stopped in time, it fails with kCancelled.
  virtual absl::Status Rebase(const Plan& plan,
                              const std::stop_token& stop) = 0;

  // The rest are as in Classifier.
  virtual absl::Status Refresh() { return absl::OkStatus(); }
  virtual absl::Status Maintain(const std::stop_token& /*stop*/) {
    return absl::OkStatus();
  }
  virtual uint64_t MaintenanceBytes() const { return 0; }
  virtual absl::Status Verify() const { return absl::OkStatus(); }
  virtual absl::Status Health() const { return absl::OkStatus(); }
  virtual std::optional<double> SharedLogLag() const { return std::nullopt; }

  // Whether the state has the lessons behind its model.
  virtual bool has_lessons() const { return true; }

  // Where large temporary data belongs; empty for memory.
  virtual std::string directory() const { return {}; }
};

// A store that is lost when it is destroyed. It replays as soon as that is due.
std::unique_ptr<Store> NewMemoryStore(const ModelOptions& options);
// Likewise, but it starts with the state of `origin`.
std::unique_ptr<Store> NewMemoryStore(std::unique_ptr<Replica> origin);

// A store that only reads `file`, which holds an export or weights. With
// `private_copy`, the weights are safe from whatever later happens to it.
absl::StatusOr<std::unique_ptr<Store>> OpenFileStore(const std::string& file,
                                                     bool private_copy);

}  // namespace tamis

#endif  // TAMIS_STORE_STORE_H_
