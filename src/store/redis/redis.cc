#include "store/redis/redis.h"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <re2/re2.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "util/percent.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr timeval kConnectTimeout = {1, 0};
constexpr timeval kReplyTimeout = {5, 0};

// hiredis writes without MSG_NOSIGNAL, and a library may not ignore a signal
// for the whole process.
class PipeSignalGuard {
 public:
  PipeSignalGuard() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }

  ~PipeSignalGuard() {
    const timespec no_wait = {};
    sigtimedwait(&pipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{}, before_{};
};

Redis::Reply Copy(const redisReply& reply) {
  Redis::Reply copy;
  if (reply.type == REDIS_REPLY_INTEGER)
    copy.text = std::to_string(reply.integer);
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  for (size_t i = 0; i < reply.elements; ++i)
    copy.items.push_back(Copy(*reply.element[i]));
  return copy;
}

}  // namespace

absl::StatusOr<RedisUrl> RedisUrl::Parse(const std::string& url) {
  const RE2 form(R"((?i:redis)://(?:(?:([^:@/?#]*):)?([^@/?#]*)@)?)"
                 R"((?:\[([^\]]+)\]|([^:@/?#\[]+))(?::(\d*))?(?:/(\d*))?)"
                 R"((?:\?(?:stream=([^#]+))?)?)");
  RedisUrl parsed;
  std::string ipv6;
  std::string port;
  std::string database;
  std::string stream;
  const bool fits =
      RE2::FullMatch(url, form, &parsed.user, &parsed.password, &ipv6,
                     &parsed.host, &port, &database, &stream);
  parsed.host += ipv6;
  if (!port.empty()) parsed.port = ParseNumber<uint16_t>(port).value_or(0);
  if (!database.empty()) parsed.database = database;
  if (!stream.empty()) parsed.stream = stream;
  if (!fits || parsed.port == 0 || !ParseNumber<uint32_t>(parsed.database)) {
    return WithRemedy(
        "shared-log",
        BadUsage(
            "a shared log's URL has the form "
            "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?stream=NAME]"));
  }
  for (std::string* part :
       {&parsed.user, &parsed.password, &parsed.host, &parsed.stream}) {
    *part = PercentDecode(*part);
  }
  return parsed;
}

uint64_t Redis::Reply::number() const {
  return ParseNumber<uint64_t>(text).value_or(0);
}

void Redis::Close::operator()(redisContext* context) const {
  redisFree(context);
}

absl::Status Redis::Failure(std::string_view reason) {
  absl::Status status =
      Unavailable("Redis at {}:{}: {}", url_.host, url_.port, reason);
  context_ = nullptr;
  return status;
}

absl::Status Redis::Connect() {
  context_.reset(
      redisConnectWithTimeout(url_.host.c_str(), url_.port, kConnectTimeout));
  if (context_ == nullptr) return Failure("out of memory");
  if (context_->err != 0) return Failure(context_->errstr);
  fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  redisSetTimeout(context_.get(), kReplyTimeout);
  if (!url_.password.empty()) {
    TAMIS_RETURN_IF_ERROR(
        Send({"AUTH", url_.user.empty() ? "default" : url_.user, url_.password})
            .status());
  }
  // Some services, and users with few rights, have no SELECT.
  if (url_.database == "0") return absl::OkStatus();
  return Send({"SELECT", url_.database}).status();
}

absl::StatusOr<Redis::Reply> Redis::Send(
    std::initializer_list<std::string_view> words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  redisContext& context = *context_;
  auto* reply = static_cast<redisReply*>(redisCommandArgv(
      &context, static_cast<int>(words.size()), starts.data(), sizes.data()));
  if (reply == nullptr) return Failure(context.errstr);
  const absl::Cleanup release = [reply] { freeReplyObject(reply); };
  Reply copy = Copy(*reply);
  if (reply->type == REDIS_REPLY_ERROR) return Failure(copy.text);
  return copy;
}

absl::StatusOr<Redis::Reply> Redis::Call(
    std::initializer_list<std::string_view> words) {
  const PipeSignalGuard guard;
  // An idle connection that can be read from has been closed by the server.
  pollfd closed = {context_ == nullptr ? -1 : context_->fd, POLLIN, 0};
  if (context_ == nullptr || poll(&closed, 1, 0) > 0)
    TAMIS_RETURN_IF_ERROR(Connect());
  return Send(words);
}

}  // namespace tamis
