// Base64 in mail, and the escapes and parts of URLs.

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "mail/transfer_encoding.h"
#include "store/redis/redis.h"
#include "util/percent.h"

namespace tamis {
namespace {

TEST(Base64, ReadsWhatSendersReallyWrite) {
  for (const auto& [text, bytes] : {std::pair{"b25l\r\nIHR3bw==", "one two"},
                                    {"b25lIHR3bw", "one two"},
                                    {"b25lIHR3bw=", "one two"},
                                    {"b2.5l!IH\xe9R3bw==", "one two"},
                                    {"b24=\nZQ==\nIHR3bw==", "one two"},
                                    {"b25lI", "one"},
                                    {"===", ""}}) {
    for (const std::string before : {"", "kept "}) {
      std::string out = before;
      AppendFromBase64(text, &out);
      EXPECT_EQ(out, before + bytes) << text;
    }
  }
}

TEST(PercentDecode, LeavesWhatIsNoEscape) {
  EXPECT_EQ(PercentDecode("%41%c3%A9+%2541"), "Aé+%41");
  EXPECT_EQ(PercentDecode("100% %-1 %4g%20%4"), "100% %-1 %4g %4");
}

std::string PartsOf(const std::string& url) {
  const absl::StatusOr<RedisUrl> parts = RedisUrl::Parse(url);
  if (!parts.ok()) return "refused";
  return parts->user + "|" + parts->password + "|" + parts->host + "|" +
         std::to_string(parts->port) + "|" + parts->database + "|" +
         parts->stream;
}

TEST(RedisUrl, HasItsPartsOrIsRefused) {
  EXPECT_EQ(PartsOf("redis://h"), "||h|6379|0|tamis");
  EXPECT_EQ(PartsOf("redis://secret@h/"), "|secret|h|6379|0|tamis");
  EXPECT_EQ(PartsOf("redis://:a:b@h:1"), "|a:b|h|1|0|tamis");
  EXPECT_EQ(PartsOf("redis://u:p%40@[::1]:7/3?stream=a%20b"),
            "u|p@|::1|7|3|a b");
  for (const char* url :
       {"rediss://h", "redis://", "redis://h:65536", "redis://h/x",
        "redis://h?stream=", "redis://h?a=b"}) {
    EXPECT_EQ(PartsOf(url), "refused") << url;
  }
}

}  // namespace
}  // namespace tamis
