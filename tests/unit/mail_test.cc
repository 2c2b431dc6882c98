#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "mail/html.h"
#include "mail/identity.h"
#include "mail/marking.h"
#include "mail/message_parser.h"
#include "util/strings.h"

namespace tamis {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Not;

constexpr std::string_view kHtml = "Content-Type: text/html\n\n";
constexpr std::string_view kMixed =
    "Content-Type: multipart/mixed; boundary=b\n\n";

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

// The parts of a message, end to end.
template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::string joined;
  (joined.append(parts), ...);
  return joined;
}

Fields Parse(std::string_view message) {
  Fields fields;
  EXPECT_TRUE(MessageParser().Parse(message, &fields).ok());
  return fields;
}

// What a reader sees, with single spaces.
std::string Body(std::string_view message) {
  std::string body = Parse(message).body;
  std::replace(body.begin(), body.end(), '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&body);
  return body;
}

std::string Seen(std::string_view html) { return Body(Join(kHtml, html)); }

std::vector<std::string> Tags(std::string_view message) {
  const Fields fields = Parse(message);
  std::vector<std::string> tags;
  for (size_t i = 0; i < fields.size(); ++i) {
    tags.push_back(fmt::format("{}={}", fields[i].name, fields[i].text));
  }
  return tags;
}

bool IsRefused(std::string_view message) {
  Fields fields;
  return absl::IsOutOfRange(MessageParser().Parse(message, &fields));
}

TEST(Html, Entities) {
  EXPECT_EQ(Seen("caf&eacute; &#65;&#x42; &lt;b&gt; &amp;period;"),
            "café AB <b> &period;");
  EXPECT_EQ(Seen("a&period;b &Vopf;ia &fjlig;ord &zcaron;"), "a.b 𝕍ia fjord ž");
  EXPECT_EQ(Seen("caf&eacute x&y ?a&copy=1 &unknown; &"),
            "café x&y ?a&copy=1 &unknown; &");
}

TEST(Html, CommentsAndInlineTagsLeaveAWordWhole) {
  for (const char* inside :
       {"<!-- x -->", "<!x>", "<!>", "<!-->", "<!--->", "<![endif]>", "<?x?>",
        "<b></b>", "<made-up>", "<i style='display: none'> x </i>",
        "<i hidden> </i>"}) {
    EXPECT_EQ(Seen(Join("<p>lot", inside, "tery<!-- y --></p>")), "lottery")
        << inside;
  }
  EXPECT_EQ(Seen("one<br>two<td>three"), "one two three");
}

TEST(Html, CodeAndHiddenTextGiveNoWords) {
  EXPECT_EQ(Seen("<style>p {}</style><script>a = '</p>';</script>"
                 "<template><p>unused</p></template>seen"),
            "seen");
  const std::string hidden =
      "<font color=white>pale</font><p style='font-size:0'>tiny</p>"
      "<div bgcolor=black><font color=white>seen</font></div>";
  EXPECT_EQ(Seen(hidden), "seen");
  EXPECT_THAT(Tags(Join(kHtml, hidden)), Contains("hidden-text=short"));
}

TEST(Html, TextAfterTheEndIsSeen) {
  EXPECT_EQ(Seen("<html><body>one</body></html>two<p>three"), "one two three");
}

TEST(Html, LinkTextThatNamesAnotherHost) {
  const auto link = [](std::string_view text) {
    return Tags(
        Join(kHtml, "<a href='http&colon;//a.example.net/'>", text, "</a>"));
  };
  EXPECT_THAT(link("www.example.org"),
              IsSupersetOf({"link=example.net", "link-text=other-host"}));
  EXPECT_THAT(link("www.example.net"), Not(Contains("link-text=other-host")));
}

TEST(Html, Limits) {
  EXPECT_EQ(Seen(Repeat("<div>", kMaxHtmlDepth - 2) + "deep"), "deep");
  EXPECT_TRUE(IsRefused(Join(kHtml, Repeat("<div>", 100000))));
  std::string tag = "<a";
  for (int i = 0; i < 100000; ++i) tag += fmt::format(" a{}", i);
  EXPECT_TRUE(IsRefused(Join(kHtml, tag, ">")));
}

TEST(Mime, NestedAndForwardedParts) {
  const std::string message = Join(
      kMixed,
      "--b\nContent-Transfer-Encoding: base64\n\nb25l\n"
      "--b\nContent-Type: message/rfc822\n\n"
      "Subject: =?utf-8?q?tw=C3=B6?=\n"
      "Content-Type: text/html; charset=koi8-r\n"
      "Content-Transfer-Encoding: quoted-printable\n\n<p>=D4=D2=\n=C9</p>\n"
      "--b\nContent-Type: application/zip; name=Bill.ZIP\n\nunread\n--b--\n");
  EXPECT_EQ(Body(message), "one twö три");
  EXPECT_THAT(Tags(message), Contains("attachment-type=zip"));
}

TEST(Mime, ABoundaryThatNeverComes) {
  EXPECT_EQ(Body(Join(kMixed, "just text\n")), "just text");
}

TEST(Mime, HugeHeadersInsideAreCutAndTheTextIsStillRead) {
  for (const std::string& header :
       {"To: " + Repeat("group:", 200000),
        "Cc : " + Repeat("a@example.org,\n ", 200000) + "b",
        "Content-Type: text/plain" + Repeat(";\n a=b", 200000)}) {
    EXPECT_EQ(Body(Join(kMixed, "--b\nContent-Type: message/rfc822\n\n", header,
                        "\n\ntext\n--b--\n")),
              "text");
  }
}

TEST(Mime, AHugePartDoesNotHideTheNext) {
  EXPECT_TRUE(Parse(Join(kMixed, "--b\n\n", Repeat("filler line\n", 300000),
                         "--b\n\nlast\n--b--\n"))
                  .body.ends_with("last\n"));
}

TEST(Mime, Limits) {
  EXPECT_FALSE(
      IsRefused(Join(kMixed, Repeat("--b\n\nx\n", kMaxMimeParts - 1))));
  EXPECT_TRUE(IsRefused(Join(kMixed, Repeat("--b\n\nx\n", kMaxMimeParts))));
  EXPECT_TRUE(IsRefused(Repeat("Content-Type: message/rfc822\n\n", 10000)));
}

TEST(Headers, VerdictsAndDeliveryLeaveNoTrace) {
  const std::string message = "From: a@example.org\nSubject: hello\n\ntext\n";
  const std::string delivered =
      "Return-Path: <a@example.org>\nX-Spam-Flag: YES\nStatus: RO\n" + message;
  EXPECT_EQ(Tags(delivered), Tags(message));
  EXPECT_EQ(MessageIdentity(delivered), MessageIdentity(message));
}

TEST(Headers, BytesBeyondUnicodeAreReplaced) {
  const Fields fields =
      Parse("Subject: a \xf4\xbc\x90\x91\n\nb \xf4\xbc\x90\x91");
  EXPECT_EQ(fields.subject, "a " + Repeat("\ufffd", 4));
  EXPECT_EQ(fields.body, "b " + Repeat("\ufffd", 4) + "\n");
}

TEST(Identity, FollowsWhatTheSenderWrote) {
  const uint64_t identity = MessageIdentity("To: a\nSubject: b c\n\nFrom x\n");
  EXPECT_EQ(MessageIdentity("subject: b\r\n c\r\nTo: a\r\n\r\n>From x\r\n\r\n"),
            identity);
  EXPECT_NE(MessageIdentity("To: a\nSubject: b c\n\nFrom y\n"), identity);
  EXPECT_NE(MessageIdentity("To: d\nSubject: b c\n\nFrom x\n"), identity);
}

std::string Marked(std::string_view message) {
  const MarkedMessage marked = Mark(message, {{"X-Spam-Flag", "NO"}});
  return Join(marked.head, marked.body);
}

TEST(Marking, ReplacesForgedVerdictsAndNothingElse) {
  EXPECT_EQ(Marked("From a b\nx-spam-flag: YES\r\n more\r\nTo: "
                   "a\r\n\r\nX-Spam-Flag: text"),
            "From a b\nX-Spam-Flag: NO\r\nTo: a\r\n\r\nX-Spam-Flag: text");
  EXPECT_EQ(Marked("junk\nX-Spam-Flag: YES\n\n"), "X-Spam-Flag: NO\njunk\n\n");
  EXPECT_EQ(Marked(""), "X-Spam-Flag: NO\n");
}

TEST(Marking, AnIndentedFirstLineDoesNotContinueTheVerdict) {
  EXPECT_EQ(Marked(" YES\n\n"), "X-Spam-Flag: NO\nX-Stray-Line: YES\n\n");
}

}  // namespace
}  // namespace tamis
