#include "classifier/sent_stream.h"

#include <algorithm>
#include <vector>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "util/coding.h"
#include "util/status.h"

namespace tamis {
namespace {

// Together these hold the stream to about 50 MB.
constexpr size_t kEntriesPerItem = 32;
constexpr std::string_view kMaxItems = "100000";

constexpr size_t kItemsPerRead = 1000;

}  // namespace

absl::Status SentStream::Push(std::span<const SentEntry> entries) {
  if (entries.empty()) return absl::OkStatus();
  while (!entries.empty()) {
    const auto some = entries.first(std::min(entries.size(), kEntriesPerItem));
    entries = entries.subspan(some.size());
    TAMIS_RETURN_IF_ERROR(redis_
                              .Call({"XADD", key_, "MAXLEN", "~", kMaxItems,
                                     "*", "entries", BytesOf(some)})
                              .status());
  }
  const std::string oldest = std::to_string(absl::ToUnixMillis(
      absl::Now() - absl::Hours(24 * (SentMail::kLifetimeDays + 1))));
  return redis_.Call({"XTRIM", key_, "MINID", oldest}).status();
}

absl::StatusOr<bool> SentStream::Pull(std::string_view model_path) {
  TAMIS_ASSIGN_OR_RETURN(const Redis::Reply reply,
                         redis_.Call({"XRANGE", key_, "(" + last_id_, "+",
                                      "COUNT", std::to_string(kItemsPerRead)}));
  std::vector<SentEntry> entries;
  std::string last_id = last_id_;
  // Each item is its id, and then a list of its field's name and value.
  for (const Redis::Reply& item : reply.items) {
    if (item.items.size() != 2 || item.items[1].items.size() != 2) continue;
    last_id = item.items[0].text;
    Decoder decoder(item.items[1].items[1].text);
    for (auto entry = decoder.Get<SentEntry>(); decoder.ok();
         entry = decoder.Get<SentEntry>()) {
      entries.push_back(entry);
    }
  }
  TAMIS_RETURN_IF_ERROR(SentMail::Store(model_path, entries));
  return std::exchange(last_id_, last_id) != last_id;
}

}  // namespace tamis
