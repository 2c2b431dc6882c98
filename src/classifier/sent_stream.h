#ifndef TAMIS_CLASSIFIER_SENT_STREAM_H_
#define TAMIS_CLASSIFIER_SENT_STREAM_H_

#include <span>
#include <string>
#include <string_view>

#include "classifier/sent_mail.h"
#include "store/redis/redis.h"

namespace tamis {

// The Redis stream through which a cluster's machines tell each other of the
// mail that they send. Entries may come twice and in any order, so it needs
// none of the care that the shared log takes. Not thread-safe.
class SentStream {
 public:
  explicit SentStream(const RedisUrl& url)
      : redis_(url), key_(url.stream + ":sent") {}

  absl::Status Push(std::span<const SentEntry> entries);

  // Stores some of what the stream has gained since the last call, or at first
  // since its start. Returns whether there may be more.
  absl::StatusOr<bool> Pull(std::string_view model_path);

 private:
  Redis redis_;
  const std::string key_;
  std::string last_id_ = "0";
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_SENT_STREAM_H_
