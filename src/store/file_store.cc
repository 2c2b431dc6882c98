#include "store/directory.h"
#include "store/store.h"
#include "store/weights_file.h"
#include "util/status.h"

namespace tamis {
namespace {

class FileStore final : public Store {
 public:
  FileStore(std::string path, std::unique_ptr<Replica> replica,
            bool has_lessons)
      : path_(std::move(path)),
        replica_(std::move(replica)),
        has_lessons_(has_lessons) {}

  // The state never changes, so it needs no lock.
  View Read() const override {
    return {{}, replica_->state.get(), no_failure_};
  }

  uint64_t options_hash() const override {
    return replica_->state->options_hash();
  }

  bool has_lessons() const override { return has_lessons_; }

  absl::Status Inspect(
      const std::function<absl::Status(const State&)>& look) const override {
    return look(*replica_->state);
  }

  absl::Status Consult(const Plan& /*plan*/,
                       std::vector<Record>* /*records*/) override {
    return Refusal();
  }
  absl::Status Append(const Plan& /*plan*/) override { return Refusal(); }
  absl::Status Rebase(const Plan& /*plan*/, Rewrite /*how*/) override {
    return Refusal();
  }

 private:
  absl::Status Refusal() const {
    return BadUsage("{} is a file, which is only read; {}", path_,
                    has_lessons_ ? "import it to change it"
                                 : "change the model that it came from");
  }

  const std::string path_;
  const std::unique_ptr<Replica> replica_;
  const bool has_lessons_;
  const absl::Status no_failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenFileStore(const std::string& file,
                                                     bool private_copy) {
  if (!IsWeightsFile(file)) {
    TAMIS_ASSIGN_OR_RETURN(auto replica, Replica::LoadFile(file));
    replica->log.ReleasePages();
    return std::make_unique<FileStore>(file, std::move(replica), true);
  }
  auto replica = std::make_unique<Replica>();
  TAMIS_ASSIGN_OR_RETURN(
      replica->snapshot.parts[0],
      ReadWeightsFile(file, private_copy, replica->state.get()));
  return std::make_unique<FileStore>(file, std::move(replica), false);
}

}  // namespace tamis
