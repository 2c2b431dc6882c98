#ifndef TAMIS_SERVER_SERVED_MODEL_H_
#define TAMIS_SERVER_SERVED_MODEL_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/claims.h"
#include "server/traffic.h"
#include "tamis/classifier.h"

namespace tamis {

// One of the daemon's models. It exists even while its directory cannot be
// opened, because a fault must not stop the mail. Thread-safe.
class ServedModel {
 public:
  ServedModel(std::string name, std::string path, OpenOptions options);

  // Call now and then, from one thread at a time. Once it has succeeded, it
  // only notes what the model is for.
  absl::Status Open();

  // As far as the disk allows. Call from the thread that calls Open().
  void SaveRecentVerdicts();

  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }
  Traffic& traffic() { return traffic_; }
  Claims& claims() { return claims_; }

  absl::StatusOr<Classifier*> classifier() const;
  absl::Status Health() const;
  // With any warning about its recent verdicts.
  absl::StatusOr<ModelInfo> Describe(bool full) const;

  // Whether it may be for mail: it is, or nothing says otherwise yet.
  bool MayTakeMail() const { return may_take_mail_; }

  // The contents of MODEL/token as they are now.
  absl::StatusOr<std::string> Token() const;

  // As in Classifier, but it throws nothing.
  std::vector<absl::StatusOr<Receipt>> Apply(
      std::span<const Change> changes) const;

 private:
  const std::string name_;
  const std::string path_;
  const OpenOptions options_;
  RecentVerdicts saved_;
  Traffic traffic_;
  Claims claims_;

  std::unique_ptr<Classifier> owned_;
  std::atomic<Classifier*> classifier_ = nullptr;
  std::atomic<bool> may_take_mail_ = true;

  mutable std::mutex mutex_;  // Guards failure_.
  absl::Status failure_;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_SERVED_MODEL_H_
