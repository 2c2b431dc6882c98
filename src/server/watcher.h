#ifndef TAMIS_SERVER_WATCHER_H_
#define TAMIS_SERVER_WATCHER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "classifier/trusted_senders.h"
#include "server/journal.h"
#include "server/served_model.h"

namespace tamis {

// The daemon's routine, on a thread of its own. Each second it tries the models
// that are not open, reads the list of senders, and logs what has changed.
class Watcher {
 public:
  // All of these must outlive it. `trusted` may be null.
  Watcher(std::span<const std::unique_ptr<ServedModel>> models,
          TrustedSenders* trusted, Journal* journal);

 private:
  // What the log last said of a model.
  struct Watched {
    ServedModel* model = nullptr;
    absl::Status health;
    std::optional<uint64_t> retired;
    size_t warnings = 0;
  };

  void Run(const std::stop_token& stop);
  void LookAt(Watched* watched);
  void ReloadSenders();

  std::vector<Watched> watched_;
  TrustedSenders* const trusted_;
  absl::Status list_status_;
  Journal* const journal_;
  std::jthread thread_;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_WATCHER_H_
