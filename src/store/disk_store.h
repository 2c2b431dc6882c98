#ifndef TAMIS_STORE_DISK_STORE_H_
#define TAMIS_STORE_DISK_STORE_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "store/directory.h"
#include "store/store.h"

namespace tamis {

// A store in a model directory, which other processes may have open too.
//
// Replays and exports load a replica of their own, as another
// process would, so the one that serves readers and writers is never held up.
class DiskStore final : public Store {
 public:
  struct Options {
    bool long_lived = false;    // Never wait long for a lock.
    bool private_copy = false;  // Of the snapshot.
    bool verify = false;        // Check all of the log, however long.
    bool shared = false;        // Its records come from a shared log.
    bool only_scoring = false;  // As in OpenOptions.
  };

  static absl::StatusOr<std::unique_ptr<DiskStore>> Open(
      const std::string& directory, const Options& options);

  View Read() const override;
  uint64_t options_hash() const override { return options_hash_; }
  absl::Status Append(const Plan& plan) override;
  absl::Status Rebase(const Plan& plan, const std::stop_token& stop) override;
  absl::Status Refresh() override;
  absl::Status Maintain(const std::stop_token& stop) override;
  uint64_t MaintenanceBytes() const override { return maintenance_bytes_; }
  absl::Status Consult(const Plan& plan, std::vector<Record>* records) override;
  absl::Status Inspect(
      const std::function<absl::Status(const State&)>& look) const override;
  absl::Status Verify() const override;
  absl::Status Health() const override;
  std::string directory() const override { return directory_; }

  // Does the replays that a shared log has asked for, each at its own place in
  // the log, and calls `replayed` with each new base.
  absl::Status ReplayAsRequested(
      const std::stop_token& stop,
      const std::function<void(const State&)>& replayed);

 private:
  using Clock = std::chrono::steady_clock;

  DiskStore(std::string directory, const Options& options);

  // REQUIRES for these seven: write_mutex_ is held.
  absl::Status CatchUp(bool locked);
  absl::Status Reload(bool locked);
  void Adopt(std::unique_ptr<Replica> replica);
  absl::Status Fail(const absl::Status& status);
  void CheckLock();
  void GrowTables();
  absl::Status UpdateSnapshot();

  absl::Status CheckWritable(const State& state) const;
  absl::Status NoteWrite(const absl::Status& status);
  absl::StatusOr<std::unique_ptr<Replica>> LoadAside(
      Replica::Options options = {}) const;
  absl::StatusOr<std::unique_ptr<State>> RewriteLog(
      Replica* replica, std::span<const Record> added,
      const std::stop_token& stop);
  absl::StatusOr<File> LockToRebase(const std::stop_token& stop) const;
  absl::Status DoUpkeep(const std::stop_token& stop);
  absl::Status NoteUpkeep(const std::function<absl::Status()>& work);
  void NoteChange();

  const std::string directory_;
  const Options options_;
  const File::Patience patience_;

  // Threads queue here for the long lock, so that its timeout applies only
  // between processes.
  std::mutex maintenance_mutex_;

  // Changing replica_ or failure_ takes both; reading takes either.
  mutable RwLock lock_;
  std::mutex write_mutex_;
  std::unique_ptr<Replica> replica_;  // Null after a failure.
  absl::Status failure_;
  Clock::time_point failed_at_;
  // When the directory's lock was last free, or its holder made progress.
  Clock::time_point unlocked_at_ = Clock::now();
  LogPoint checked_end_;

  std::atomic<uint64_t> options_hash_ = 0;
  std::atomic<uint64_t> maintenance_bytes_ = 0;

  mutable std::mutex health_mutex_;
  absl::Status lock_failure_, upkeep_failure_, write_failure_;
  Clock::time_point write_failed_at_;
};

}  // namespace tamis

#endif  // TAMIS_STORE_DISK_STORE_H_
