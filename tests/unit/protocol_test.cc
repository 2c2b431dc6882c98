#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netdb.h>

#include "server/address.h"
#include "unit/conversation.h"
#include "util/guarded.h"

namespace tamis::conversation {
namespace {

using ::testing::HasSubstr;

void ExpectSameReplyAtEverySplit(NewProtocol make,
                                 const std::vector<Sample>& samples) {
  Daemon daemon;
  const Peer peer = {.unix_socket = true};
  for (const auto& [request, part] : samples) {
    SCOPED_TRACE(request);
    const size_t size = request.size();
    const std::string reply = daemon.Reply(make, peer, request, size, size);
    EXPECT_THAT(reply, HasSubstr(part));
    EXPECT_EQ(daemon.Reply(make, peer, request, 1, 1), reply);
    for (size_t first = 1; first < size; ++first) {
      ASSERT_EQ(daemon.Reply(make, peer, request, first, size), reply) << first;
    }
  }
}

TEST(ProtocolTest, SpamdSplitsAnywhere) {
  ExpectSameReplyAtEverySplit(NewAnyProtocol, SpamdSamples());
}

TEST(ProtocolTest, JsonLinesSplitAnywhere) {
  ExpectSameReplyAtEverySplit(NewAnyProtocol, JsonLinesSamples());
}

TEST(ProtocolTest, HttpSplitsAnywhere) {
  ExpectSameReplyAtEverySplit(NewAnyProtocol, HttpSamples());
}

TEST(ProtocolTest, MilterSplitsAnywhere) {
  ExpectSameReplyAtEverySplit(NewMilterProtocol, MilterSamples());
}

TEST(ProtocolTest, LongLinesAreRefusedHoweverTheyArrive) {
  Daemon daemon;
  const std::string text(3 * Limits::kMaxHeadBytes, 'x');
  for (const std::string& request :
       {text, "CHECK SPAMC/1.5\r\nA: " + text + "\r\n\r\n",
        "GET /" + text + " HTTP/1.1\r\n\r\n",
        "GET / HTTP/1.1\r\nA: " + text + "\r\n\r\n",
        R"({"text":")" + text + "\"}\n{}\n"}) {
    const std::string reply =
        daemon.Reply(NewAnyProtocol, {}, request, request.size(), 1);
    EXPECT_THAT(reply, HasSubstr("er than"));
    for (const size_t step : {1000, 16384, 65535, 65536}) {
      EXPECT_EQ(daemon.Reply(NewAnyProtocol, {}, request, step, step), reply);
    }
  }
}

TEST(BudgetTest, SmallSharesAreFreeAndAnOverdraftCounts) {
  constexpr uint64_t kLarge = 2 * Limits::kQuickBytes;
  Budget budget(kLarge);
  Budget::Share request(&budget);
  {
    Budget::Share reply(&budget);
    EXPECT_FALSE(reply.Overdraw(2 * kLarge));
    EXPECT_FALSE(request.Resize(kLarge));
    EXPECT_TRUE(request.Resize(Limits::kQuickBytes));
    EXPECT_EQ(budget.used(), 2 * kLarge);
  }
  EXPECT_TRUE(request.Resize(kLarge));
  EXPECT_FALSE(request.Resize(kLarge + 1));
  EXPECT_EQ(budget.used(), kLarge);
}

TEST(GuardedTest, ExceptionsBecomeFailures) {
  EXPECT_EQ(Guarded([] {}), absl::OkStatus());
  EXPECT_EQ(Guarded([] { throw std::bad_alloc(); }), NoMemory());
  EXPECT_EQ(Guarded([] { throw std::length_error("long"); }),
            absl::InternalError("long"));
}

bool Contains(std::string_view network, const char* host) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  EXPECT_EQ(getaddrinfo(host, nullptr, &hints, &found), 0);
  const bool contains = Network::Parse(network)->Contains(*found->ai_addr);
  freeaddrinfo(found);
  return contains;
}

TEST(NetworkTest, ContainsItsAddresses) {
  EXPECT_TRUE(Contains("192.0.2.0/25", "192.0.2.127"));
  EXPECT_FALSE(Contains("192.0.2.0/25", "192.0.2.128"));
  EXPECT_TRUE(Contains("192.0.2.7", "::ffff:192.0.2.7"));
  EXPECT_FALSE(Contains("192.0.2.7", "192.0.2.6"));
  EXPECT_FALSE(Contains("0.0.0.0/0", "2001:db8::1"));
  EXPECT_TRUE(Contains("2001:db8::/32", "2001:db8:ffff::1"));
  EXPECT_FALSE(Contains("2001:db8::/32", "2001:db9::1"));
  for (const char* text : {"", "example.org", "192.0.2.0/", "192.0.2.0/33",
                           "192.0.2.0/-1", "192.0.2/24", "::/129"}) {
    EXPECT_FALSE(Network::Parse(text).ok()) << text;
  }
}

}  // namespace
}  // namespace tamis::conversation
