// The shared log as Redis keeps it. docs/cluster.md lists the keys.

#ifndef TAMIS_STORE_REDIS_REDIS_FEED_H_
#define TAMIS_STORE_REDIS_REDIS_FEED_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "store/redis/redis.h"
#include "store/state.h"
#include "util/file.h"

namespace tamis {

// A Position's `stream` has the cluster's random id in its high half, and that
// of the last entry in its low half. So a stream that was lost and made again,
// or rewound and then written on, never passes for the one a machine has
// followed.
inline uint64_t ClusterOf(uint64_t stream) { return stream >> 32; }

// An export of the model at its last replay, called the base, and a stream of
// the entries since. Not thread-safe.
class RedisFeed {
 public:
  struct Entry {
    Position position;
    uint64_t previous = 0;  // The `stream` of the position before it.
    std::string records;
    uint64_t version = 1;  // Of the format that its writer has.
  };

  struct Update {
    Position head;  // Not shared() if there is no feed.
    // The `stream` that the feed had at the reader's serial; 0 if too long ago.
    uint64_t passed = 0;
    std::vector<Entry> entries;
  };

  explicit RedisFeed(const RedisUrl& url);

  // The head, and the first few entries after `serial` that Redis still has.
  absl::StatusOr<Update> Pull(uint64_t serial);

  // Returns when there is an entry after `serial`, or after a moment.
  absl::Status Await(uint64_t serial);

  // Adds an entry, once however often the connection breaks. `seen` is where
  // the writer stands. A bare request to replay is dropped if it has missed
  // another. So is an `exclusive` entry, and the result is then false.
  absl::StatusOr<bool> Push(const Position& seen, std::string_view records,
                            bool replay, bool exclusive);

  // Fails while Redis refuses to be written to.
  absl::Status CheckWritable();

  // Whether this machine should be the one to upload the base at `position`.
  absl::StatusOr<bool> ClaimUpload(const Position& position);

  // Makes an export the base, and drops the entries that it includes. With
  // serial 0, it starts the feed if there is none. A base that is too late is
  // ignored.
  absl::Status UploadBase(const File& file, const Position& position);

  absl::Status DownloadBase(const File& file);

 private:
  absl::StatusOr<size_t> Upload(const std::string& key, std::string_view bytes);
  absl::StatusOr<bool> Unwrap(Entry* entry);

  Redis redis_;
  const std::string prefix_, head_, events_;
};

}  // namespace tamis

#endif  // TAMIS_STORE_REDIS_REDIS_FEED_H_
