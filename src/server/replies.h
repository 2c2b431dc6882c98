#ifndef TAMIS_SERVER_REPLIES_H_
#define TAMIS_SERVER_REPLIES_H_

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "classifier/sent_stream.h"

namespace tamis {

class Service;

// The daemon's part in trusting replies: it remembers the mail that users send,
// exchanges that with the cluster, and learns replies as ham. Whatever waits
// for Redis or the disk runs on a thread of its own, so that it never holds up
// mail. Failures are logged. Thread-safe.
class Replies {
 public:
  // `service` must outlive it.
  explicit Replies(Service* service);

  void RememberSent(std::string_view message,
                    std::span<const std::string> recipients);

  // Soon, and only if the service's options ask for it.
  void Learn(std::string_view reply, std::string_view recipient);

 private:
  struct Lesson {
    std::string message, user;
  };

  void Run(const std::stop_token& stop);
  void LearnWaiting();
  absl::Status PushWaiting();
  absl::Status Pull(const std::stop_token& stop);
  // Logs `status` unless it is the same as `*last`, which it replaces.
  void Report(const absl::Status& status, absl::Status* last);

  Service* const service_;
  std::optional<SentStream> stream_;

  std::mutex mutex_;  // Guards these five.
  std::vector<SentEntry> unshared_;
  std::vector<Lesson> lessons_;
  size_t lesson_bytes_ = 0;
  absl::Status file_status_, stream_status_;

  std::jthread thread_;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_REPLIES_H_
