#ifndef TAMIS_INPUT_PIPE_WATCHER_H_
#define TAMIS_INPUT_PIPE_WATCHER_H_

#include <chrono>

#include "absl/status/status.h"

namespace tamis {

// Hears when a pipe has nothing to read. A failure stops the reading.
class PipeWatcher {
 public:
  using Clock = std::chrono::steady_clock;

  virtual ~PipeWatcher() = default;

  // The reader is about to wait.
  virtual absl::Status Idle() { return absl::OkStatus(); }

  // It has waited for this much longer. It says so several times a second, and
  // when the wait is over.
  virtual absl::Status Waited(Clock::duration /*time*/) {
    return absl::OkStatus();
  }
};

}  // namespace tamis

#endif  // TAMIS_INPUT_PIPE_WATCHER_H_
