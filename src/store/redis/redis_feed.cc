#include "store/redis/redis_feed.h"

#include <array>
#include <chrono>
#include <thread>

#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// No command carries more, so that none fills the buffer of a replica.
constexpr size_t kChunkBytes = size_t{4} << 20;
// Each machine holds a change in memory while it copies it.
constexpr size_t kMaxChangeBytes = size_t{400} << 20;
constexpr auto kRetryTime = std::chrono::seconds(1);
constexpr auto kPushPause = std::chrono::milliseconds(250);
// How long an unfinished upload, or the memory of a push, may last.
constexpr std::string_view kExpirySeconds = "600";

// What an entry's records start with. A machine of an earlier format stops at
// it and says so, rather than go on with other scores. The entries of format 1
// start with a record.
struct Wrapper {
  static constexpr std::array<char, 8> kMagic = {'T', 'A', 'M', 'I',
                                                 'S', 'E', 'N', 'T'};

  std::array<char, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  uint64_t chunks = 0;  // If any, the records are in a list of their own.
};

// Keys: head, events, trail. Argument: the reader's serial.
constexpr std::string_view kPull = R"lua(
local head = redis.call('HMGET', KEYS[1], 'cluster', 'last', 'serial')
local behind = (head[3] or 0) - ARGV[1]
head[4] = behind >= 0 and
          redis.call('LINDEX', KEYS[3], string.format('%d', -1 - behind))
return {head, redis.call('XRANGE', KEYS[2], string.format('%d', ARGV[1] + 1), '+',
                         'COUNT', 256)})lua";

// Keys: head, events, this push, trail, the upload of large records, the
// serials of those. Arguments: cluster, serial seen, id, replay, records,
// expiry, "bare" or "exclusive" or nothing, chunks uploaded.
constexpr std::string_view kPush = R"lua(
if redis.call('EXISTS', KEYS[3]) == 1 then return 1 end
local head = redis.call('HMGET', KEYS[1], 'cluster', 'last', 'serial', 'replay',
                        'exclusive')
if head[1] ~= ARGV[1] or tonumber(head[3]) < tonumber(ARGV[2]) then
  return redis.error_reply('the stream has been lost or rewound')
end
if ARGV[7] == 'bare' and tonumber(head[4] or 0) > tonumber(ARGV[2]) then return 1 end
if ARGV[7] == 'exclusive' and tonumber(head[5] or 0) > tonumber(ARGV[2]) then
  redis.call('DEL', KEYS[5])
  return 0
end
if redis.call('LLEN', KEYS[5]) ~= tonumber(ARGV[8]) then
  return redis.error_reply('an upload has been lost')
end
local serial = string.format('%d', head[3] + 1)
redis.call('XADD', KEYS[2], serial .. '-0',
           'id', ARGV[3], 'previous', head[2], 'replay', ARGV[4], 'records', ARGV[5])
redis.call('HSET', KEYS[1], 'last', ARGV[3], 'serial', serial)
if ARGV[4] == '1' then redis.call('HSET', KEYS[1], 'replay', serial) end
if ARGV[7] == 'exclusive' then redis.call('HSET', KEYS[1], 'exclusive', serial) end
if ARGV[8] ~= '0' then
  redis.call('RENAME', KEYS[5], KEYS[6] .. ':' .. serial)
  redis.call('PERSIST', KEYS[6] .. ':' .. serial)
  redis.call('SADD', KEYS[6], serial)
end
redis.call('RPUSH', KEYS[4], ARGV[3])
redis.call('LTRIM', KEYS[4], -1000000, -1)
redis.call('SET', KEYS[3], '', 'EX', ARGV[6])
return 1)lua";

// Keys: head, events, the upload, the base, the serials of large records.
// Arguments: cluster, last, serial, chunks.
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
for _, large in ipairs(redis.call('SMEMBERS', KEYS[5])) do
  if starts or tonumber(large) <= serial then
    redis.call('DEL', KEYS[5] .. ':' .. large)
    redis.call('SREM', KEYS[5], large)
  end
end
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
    TAMIS_ASSIGN_OR_RETURN(const bool whole, Unwrap(&update.entries.back()));
    if (!whole) update.entries.pop_back();
    if (!whole || update.entries.back().records.size() > kChunkBytes) break;
  }
  return update;
}

// Returns false if the entry has just become part of the base.
absl::StatusOr<bool> RedisFeed::Unwrap(Entry* entry) {
  const auto wrapper = Decoder(entry->records).Get<Wrapper>();
  if (wrapper.magic != Wrapper::kMagic ||
      entry->records.size() < sizeof(wrapper)) {
    return true;
  }
  if (const absl::Status newer =
          CheckFormatVersion("the shared log", wrapper.version);
      !newer.ok()) {
    return Unavailable("{}", Message(newer));  // Scoring goes on.
  }
  entry->version = wrapper.version;
  entry->records.erase(0, sizeof(wrapper));
  const std::string key =
      fmt::format("{}large:{}", prefix_, entry->position.serial);
  for (uint64_t chunk = 0; chunk < wrapper.chunks; ++chunk) {
    TAMIS_ASSIGN_OR_RETURN(const Redis::Reply reply,
                           redis_.Call({"LINDEX", key, std::to_string(chunk)}));
    if (reply.text.empty()) return false;
    entry->records += reply.text;
  }
  return true;
}

// Appends chunks to a list that expires, and returns their number.
absl::StatusOr<size_t> RedisFeed::Upload(const std::string& key,
                                         std::string_view bytes) {
  size_t chunks = 0;
  for (; chunks * kChunkBytes < bytes.size(); ++chunks) {
    const std::string_view chunk =
        bytes.substr(chunks * kChunkBytes, kChunkBytes);
    TAMIS_RETURN_IF_ERROR(redis_.Call({"RPUSH", key, chunk}).status());
    TAMIS_RETURN_IF_ERROR(
        redis_.Call({"EXPIRE", key, kExpirySeconds}).status());
  }
  return chunks;
}

absl::Status RedisFeed::CheckWritable() {
  return redis_.Call({"SET", prefix_ + "writable", "", "EX", "1"}).status();
}

absl::Status RedisFeed::Await(uint64_t serial) {
  return redis_
      .Call({"XREAD", "COUNT", "1", "BLOCK", "200", "STREAMS", events_,
             std::to_string(serial)})
      .status();
}

absl::StatusOr<bool> RedisFeed::Push(const Position& seen,
                                     std::string_view records, bool replay,
                                     bool exclusive) {
  if (records.size() > kMaxChangeBytes) {
    return OverLimit(
        "a shared log takes {} MiB of lessons at once; learn them in parts",
        kMaxChangeBytes >> 20);
  }
  const uint64_t id = RandomId();
  const std::string upload = fmt::format("{}upload:{:x}", prefix_, id);
  const char* const sort =
      records.empty() ? "bare" : (exclusive ? "exclusive" : "");
  Wrapper wrapper;
  if (records.size() > kChunkBytes) {
    TAMIS_ASSIGN_OR_RETURN(wrapper.chunks,
                           Upload(upload, std::exchange(records, {})));
  }
  const std::string wrapped = std::string(BytesOf(wrapper)).append(records);
  for (const auto give_up = std::chrono::steady_clock::now() + kRetryTime;;) {
    const absl::StatusOr<Redis::Reply> reply = redis_.Call(
        {"EVAL", kPush, "6", head_, events_,
         fmt::format("{}pushed:{:x}", prefix_, id), prefix_ + "trail", upload,
         prefix_ + "large", std::to_string(ClusterOf(seen.stream)),
         std::to_string(seen.serial), LowHalf(id), replay ? "1" : "0", wrapped,
         kExpirySeconds, sort, std::to_string(wrapper.chunks)});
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
    TAMIS_RETURN_IF_ERROR(Upload(upload, {chunk.data(), size}).status());
  }
  return redis_
      .Call({"EVAL", kPublish, "5", head_, events_, upload, prefix_ + "base",
             prefix_ + "large", std::to_string(ClusterOf(position.stream)),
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
