#include "store/redis_feed.h"

#include <chrono>
#include <thread>

#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kChunkBytes = size_t{4} << 20;
constexpr size_t kMaxEntryBytes = size_t{400} << 20;  // Redis takes 512 MB.
constexpr auto kRetryTime = std::chrono::seconds(1);
constexpr auto kPushPause = std::chrono::milliseconds(250);
// How long an unfinished upload, or the memory of a push, may last.
constexpr std::string_view kExpirySeconds = "600";

// Keys: head, events, trail. Argument: the reader's serial.
constexpr std::string_view kPull = R"lua(
local head = redis.call('HMGET', KEYS[1], 'cluster', 'last', 'serial')
local behind = (head[3] or 0) - ARGV[1]
head[4] = behind >= 0 and
          redis.call('LINDEX', KEYS[3], string.format('%d', -1 - behind))
return {head, redis.call('XRANGE', KEYS[2], string.format('%d', ARGV[1] + 1), '+',
                         'COUNT', 256)})lua";

// Keys: head, events, this push, trail. Arguments: cluster, serial seen, id,
// replay, records, expiry, only if nothing was missed.
constexpr std::string_view kPush = R"lua(
if redis.call('EXISTS', KEYS[3]) == 1 then return 1 end
local head = redis.call('HMGET', KEYS[1], 'cluster', 'last', 'serial', 'replay')
if head[1] ~= ARGV[1] or tonumber(head[3]) < tonumber(ARGV[2]) then
  return redis.error_reply('the stream has been lost or rewound')
end
if ARGV[5] == '' and tonumber(head[4] or 0) > tonumber(ARGV[2]) then return 1 end
if ARGV[7] == '1' and head[3] ~= ARGV[2] then return 0 end
local serial = string.format('%d', head[3] + 1)
redis.call('XADD', KEYS[2], serial .. '-0',
           'id', ARGV[3], 'previous', head[2], 'replay', ARGV[4], 'records', ARGV[5])
redis.call('HSET', KEYS[1], 'last', ARGV[3], 'serial', serial)
if ARGV[4] == '1' then redis.call('HSET', KEYS[1], 'replay', serial) end
redis.call('RPUSH', KEYS[4], ARGV[3])
redis.call('LTRIM', KEYS[4], -1000000, -1)
redis.call('SET', KEYS[3], '', 'EX', ARGV[6])
return 1)lua";

// Keys: head, events, the upload, the base. Arguments: cluster, last, serial,
// chunks.
constexpr std::string_view kPublish = R"lua(
local head = redis.call('HMGET', KEYS[1], 'cluster', 'base', 'serial')
local serial = tonumber(ARGV[3])
local starts = not head[1] and serial == 0
local follows = head[1] == ARGV[1] and tonumber(head[2]) < serial and
                serial <= tonumber(head[3])
if not (starts or follows) or redis.call('LLEN', KEYS[3]) ~= tonumber(ARGV[4]) then
  return redis.call('DEL', KEYS[3])
end
if starts then
  redis.call('DEL', KEYS[2])
  redis.call('HSET', KEYS[1], 'cluster', ARGV[1], 'last', ARGV[2], 'serial', 0)
end
redis.call('RENAME', KEYS[3], KEYS[4])
redis.call('PERSIST', KEYS[4])
redis.call('HSET', KEYS[1], 'base', ARGV[3])
return redis.call('XTRIM', KEYS[2], 'MINID', string.format('%d', serial + 1)))lua";

// Keys: head, the base. Argument: the chunk's number.
constexpr std::string_view kFetch = R"lua(
return {redis.call('HGET', KEYS[1], 'base'), redis.call('LINDEX', KEYS[2], ARGV[1])})lua";

std::string LowHalf(uint64_t number) {
  return std::to_string(static_cast<uint32_t>(number));
}

}  // namespace

RedisFeed::RedisFeed(const RedisUrl& url)
    : redis_(url),
      prefix_(url.stream + ":"),
      head_(prefix_ + "head"),
      events_(prefix_ + "events") {}

absl::StatusOr<RedisFeed::Update> RedisFeed::Pull(uint64_t serial) {
  TAMIS_ASSIGN_OR_RETURN(
      Redis::Reply reply,
      redis_.Call({"EVAL", kPull, "3", head_, events_, prefix_ + "trail",
                   std::to_string(serial)}));
  const absl::Status foreign =
      Unavailable("{} in Redis is not a log of Tamis", events_);
  if (reply.items.size() != 2 || reply.items[0].items.size() != 4)
    return foreign;
  const std::vector<Redis::Reply>& head = reply.items[0].items;
  const uint64_t cluster = head[0].number() << 32;
  Update update = {{cluster | head[1].number(), head[2].number()}};
  if (!head[3].text.empty()) update.passed = cluster | head[3].number();
  for (Redis::Reply& entry : reply.items[1].items) {
    if (entry.items.size() != 2 || entry.items[1].items.size() != 8)
      return foreign;
    std::string& id = entry.items[0].text;
    id = id.substr(0, id.find('-'));
    std::vector<Redis::Reply>& fields =
        entry.items[1].items;  // Names and values.
    update.entries.push_back({{cluster | fields[1].number(),
                               entry.items[0].number(), fields[5].number()},
                              cluster | fields[3].number(),
                              std::move(fields[7].text)});
  }
  return update;
}

absl::Status RedisFeed::Await(uint64_t serial) {
  return redis_
      .Call({"XREAD", "COUNT", "1", "BLOCK", "200", "STREAMS", events_,
             std::to_string(serial)})
      .status();
}

absl::StatusOr<bool> RedisFeed::Push(const Position& seen,
                                     std::string_view records, bool replay,
                                     bool only_if_level) {
  if (records.size() > kMaxEntryBytes) {
    return OverLimit(
        "a shared log takes {} MiB of lessons at once; learn them in parts",
        kMaxEntryBytes >> 20);
  }
  const uint64_t id = RandomId();
  for (const auto give_up = std::chrono::steady_clock::now() + kRetryTime;;) {
    const absl::StatusOr<Redis::Reply> reply = redis_.Call(
        {"EVAL", kPush, "4", head_, events_,
         fmt::format("{}pushed:{:x}", prefix_, id), prefix_ + "trail",
         std::to_string(ClusterOf(seen.stream)), std::to_string(seen.serial),
         LowHalf(id), replay ? "1" : "0", records, kExpirySeconds,
         only_if_level ? "1" : "0"});
    if (reply.ok()) return reply->number() != 0;
    if (std::chrono::steady_clock::now() > give_up) return reply.status();
    std::this_thread::sleep_for(kPushPause);
  }
}

absl::StatusOr<bool> RedisFeed::ClaimUpload(const Position& position) {
  TAMIS_ASSIGN_OR_RETURN(
      const Redis::Reply reply,
      redis_.Call({"SET",
                   fmt::format("{}uploading:{:x}", prefix_, position.stream),
                   "", "NX", "EX", kExpirySeconds}));
  return !reply.text.empty();
}

absl::Status RedisFeed::UploadBase(const File& file, const Position& position) {
  const std::string upload = fmt::format("{}upload:{:x}", prefix_, RandomId());
  std::string chunk(kChunkBytes, '\0');
  size_t chunks = 0;
  for (;; ++chunks) {
    TAMIS_ASSIGN_OR_RETURN(const size_t size,
                           file.Read(chunk.data(), chunk.size()));
    if (size == 0) break;
    TAMIS_RETURN_IF_ERROR(
        redis_.Call({"RPUSH", upload, {chunk.data(), size}}).status());
    TAMIS_RETURN_IF_ERROR(
        redis_.Call({"EXPIRE", upload, kExpirySeconds}).status());
  }
  return redis_
      .Call({"EVAL", kPublish, "4", head_, events_, upload, prefix_ + "base",
             std::to_string(ClusterOf(position.stream)),
             LowHalf(position.stream), std::to_string(position.serial),
             std::to_string(chunks)})
      .status();
}

absl::Status RedisFeed::DownloadBase(const File& file) {
  uint64_t serial = 0;
  uint64_t offset = 0;
  for (size_t chunk = 0;;) {
    TAMIS_ASSIGN_OR_RETURN(
        const Redis::Reply reply,
        redis_.Call({"EVAL", kFetch, "2", head_, prefix_ + "base",
                     std::to_string(chunk)}));
    if (reply.items.size() != 2)
      return Unavailable("{}base in Redis cannot be read", prefix_);
    if (std::exchange(serial, reply.items[0].number()) !=
            reply.items[0].number() &&
        chunk > 0) {
      chunk = offset = 0;  // A newer base has taken its place.
      continue;
    }
    const std::string& bytes = reply.items[1].text;
    if (bytes.empty()) return absl::OkStatus();
    TAMIS_RETURN_IF_ERROR(file.WriteAt(offset, bytes));
    offset += bytes.size();
    ++chunk;
  }
}

}  // namespace tamis
