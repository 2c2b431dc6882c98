// Whatever a Redis server holds, reading the shared log from it ends safely.
//
// There is no server: two functions here take the place of those of hiredis.
// The input is the replies, where [ and ] enclose a list and | ends a string.

#include <hiredis/hiredis.h>

#include "classifier/sent_stream.h"
#include "fuzz/fuzzing.h"
#include "store/redis/redis_feed.h"
#include "util/strings.h"

namespace tamis {
namespace {

std::string_view replies;  // Those that are yet to come.

// Takes the next reply, and gives it as a server would send it.
std::string TakeReply(int depth) {
  constexpr int kMaxDepth = 6;  // That of hiredis.
  if (!replies.starts_with('[') || depth == kMaxDepth) {
    const std::string_view text = TakeUntil(&replies, '|');
    return fmt::format("${}\r\n{}\r\n", text.size(), text);
  }
  std::string items;
  size_t count = 0;
  for (replies.remove_prefix(1); !replies.empty() && replies[0] != ']';
       ++count) {
    items += TakeReply(depth + 1);
  }
  TakeUntil(&replies, ']');
  return fmt::format("*{}\r\n{}", count, items);
}

}  // namespace

void Fuzz(std::string_view input) {
  RedisFeed feed({});
  replies = input;
  if (const auto update = feed.Pull(0); update.ok()) {
    for (const RedisFeed::Entry& entry : update->entries) {
      Require(entry.version <= kFormatVersion, "a newer format is refused");
      Record::Parse(entry.records);
    }
  }
  replies = input;
  feed.DownloadBase(File::Unnamed(Scratch()).value()).IgnoreError();
  replies = input;
  SentStream({}).Pull(Scratch()).IgnoreError();
}

}  // namespace tamis

redisContext* redisConnectWithTimeout(const char* /*ip*/, int /*port*/,
                                      const timeval /*tv*/) {
  return redisConnectFd(-1);
}

void* redisCommandArgv(redisContext* c, int /*argc*/, const char** /*argv*/,
                       const size_t* /*argvlen*/) {
  if (tamis::replies.empty()) return nullptr;
  const std::string bytes = tamis::TakeReply(0);
  void* reply = nullptr;
  redisReaderFeed(c->reader, bytes.data(), bytes.size());
  redisReaderGetReply(c->reader, &reply);
  return reply;
}
