#ifndef TAMIS_STORE_REDIS_REDIS_H_
#define TAMIS_STORE_REDIS_REDIS_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

struct redisContext;

namespace tamis {

struct RedisUrl {
  // As OpenOptions::shared_log. A failure never quotes the password.
  static absl::StatusOr<RedisUrl> Parse(const std::string& url);

  std::string host;
  int port = 6379;
  std::string user, password;
  std::string database = "0";
  std::string stream = "tamis";  // What the keys start with.
};

// One connection to Redis or Valkey, which is made again whenever it is needed.
// Every failure is kUnavailable. Not thread-safe.
class Redis {
 public:
  // Nil is empty, and an integer is its digits.
  struct Reply {
    uint64_t number() const;

    std::string text;
    std::vector<Reply> items;
  };

  explicit Redis(RedisUrl url) : url_(std::move(url)) {}

  absl::StatusOr<Reply> Call(std::initializer_list<std::string_view> words);

 private:
  struct Close {
    void operator()(redisContext* context) const;
  };

  absl::Status Connect();
  absl::StatusOr<Reply> Send(std::initializer_list<std::string_view> words);
  absl::Status Failure(std::string_view reason);

  const RedisUrl url_;
  std::unique_ptr<redisContext, Close> context_;
};

}  // namespace tamis

#endif  // TAMIS_STORE_REDIS_REDIS_H_
