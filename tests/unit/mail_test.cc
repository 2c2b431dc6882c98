#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "mail/attached.h"
#include "mail/body_features.h"
#include "mail/identity.h"
#include "mail/marking.h"
#include "mail/message_parser.h"
#include "util/strings.h"

namespace tamis {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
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
  MessageParser().Parse(message, &fields);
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

TEST(Html, Entities) {
  EXPECT_EQ(Seen("caf&eacute; &#65;&#x42; &lt;b&gt; &amp;period;"),
            "café AB <b> &period;");
  EXPECT_EQ(Seen("a&period;b &Vopf;ia &fjlig;ord &zcaron;"), "a.b 𝕍ia fjord ž");
  EXPECT_EQ(Seen("caf&eacute x&y ?a&copy=1 &unknown; &"),
            "café x&y ?a©=1 &unknown; &");
  EXPECT_EQ(Seen("&notit; &#128;&#0;&#xd800;&#99999999999;&#x;"),
            "¬it; €\ufffd\ufffd\ufffd&#x;");
}

TEST(Html, CommentsAndInlineTagsLeaveAWordWhole) {
  for (const char* inside :
       {"<!-- x -->", "<!x>", "<!>", "<!-->", "<!--->", "<![endif]>", "<?x?>",
        "<b></b>", "<made-up>", "<i style='display: none'> x </i>",
        "<i hidden> </i>"}) {
    EXPECT_EQ(Seen(Join("<p>lot", inside, "tery<!-- y --></p>")), "lottery")
        << inside;
  }
  EXPECT_EQ(Seen("one<br>two<table><td>three"), "one two three");
}

TEST(Html, CodeAndHiddenTextGiveNoWords) {
  EXPECT_EQ(Seen("<style>p {}</style><script>a = '</p>';</script>"
                 "<template><p>unused</p></template>seen"),
            "seen");
  const std::string hidden =
      "<font color=white>pale</font><p style='font-size:0'>tiny</p>"
      "<table bgcolor=black><td><font color=white>seen</font></table>";
  EXPECT_EQ(Seen(hidden), "seen");
  EXPECT_THAT(Tags(Join(kHtml, hidden)), Contains("hidden-text=short"));
}

TEST(Html, TextAfterTheEndIsSeen) {
  EXPECT_EQ(Seen("<html><body>one</body></html> two<p>three"), "one two three");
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

TEST(Html, WhatIsHiddenAddsNoLinksAndUsesUpNoLimit) {
  std::string decoys;
  for (int i = 0; i < 100; ++i) {
    decoys += fmt::format(
        "<a href=//{0}.example.org></a><a href=http://{0}.example.org></a>"
        "<a hidden href=http://{0}.example.org>a</a>"
        "<img hidden src=http://{0}.example.org>",
        i);
  }
  const auto tags =
      Tags(Join(kHtml, decoys, "<a href=http://example.net>click</a>"));
  EXPECT_THAT(tags, Contains("link=example.net"));
  EXPECT_THAT(tags, Not(Contains("link=example.org")));
}

TEST(Html, DepthAndAttributesHideNothing) {
  std::string tag = "<span";
  for (int i = 0; i < 100000; ++i) tag += fmt::format(" a{}", i);
  for (const std::string& before :
       {Repeat("<b>", 1001), Repeat("<wbr>", 20000), tag + "></span>"}) {
    EXPECT_EQ(Seen(before + "seen<i hidden>unseen</i>"), "seen");
  }
  EXPECT_EQ(Seen(tag + " hidden>unseen</span>seen"), "seen");
}

TEST(Html, PastALimitAllTextIsSeen) {
  std::string formatting;
  for (int i = 0; i < 500; ++i) formatting += fmt::format("<b id={}>", i);
  for (const std::string& before :
       {Repeat("<div>", 100000), Repeat("<span>", 500) + Repeat("</x>", 5000),
        Join("<p>", formatting, Repeat("<p> ", 5000)),
        Join("<style>", Repeat("a,", 30000), "a{color:red}</style>")}) {
    const std::string message =
        Join(kHtml, "<div hidden>", before, "<style>code</style>text");
    EXPECT_EQ(Body(message), "text");
    EXPECT_THAT(Tags(message), Contains("limit=html"));
  }
}

TEST(Html, FillerDoesNotUseUpTheText) {
  const std::string filler = Repeat("&zwnj;&nbsp;\u00ad ", kMaxBodyBytes / 4);
  const std::string body = Parse(Join(kHtml, filler, "text", filler)).body;
  EXPECT_THAT(body, HasSubstr("text"));
  EXPECT_LT(body.size(), 20);
}

TEST(Links, DomainsAreThoseThatCanBeRegistered) {
  EXPECT_THAT(
      Tags("\nhttp://www.gmx.de/ http://a.b.example.co.uk/ "
           "http://c.blogspot.com http://192.0.2.1"),
      IsSupersetOf({"link=gmx.de", "link=example.co.uk", "link-host=numeric"}));
  EXPECT_THAT(Tags("\nhttp://c.blogspot.com"),
              Not(Contains("link=blogspot.com")));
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

TEST(Mime, HugeHeadersInsideDoNotHideTheText) {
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

// A multipart of this subtype, with a boundary that none of its parts has.
std::string Multipart(std::string_view subtype,
                      const std::vector<std::string>& parts) {
  static int count = 0;
  const int boundary = ++count;
  std::string text =
      fmt::format("Content-Type: multipart/{}; boundary={}\n\npreamble\n",
                  subtype, boundary);
  for (const std::string& part : parts) {
    text += fmt::format("--{}\n{}\n", boundary, part);
  }
  return text + fmt::format("--{}--\nepilogue\n", boundary);
}

TEST(Mime, OnlyWhatAClientShowsIsRead) {
  const std::string html = Join(kHtml, "shown");
  const std::string other = "\nother";
  const std::string attached = "Content-Disposition: attachment\n\nother";
  const std::string picture = "Content-Type: image/png\n\nx";
  for (const std::string& message : {
           Multipart("alternative", {other, html}),
           Multipart("alternative", {other, "\nshown"}),
           Multipart("alternative", {Join(kHtml, "other"), html}),
           Multipart("alternative", {html, "Content-Type: text/x-a\n\nother"}),
           Multipart("alternative",
                     {other, Multipart("related", {html, picture})}),
           Multipart("related", {picture, html, other}),
           Multipart("mixed", {attached, html}),
           Multipart("mixed",
                     {html, "Content-Type: text/plain; name=a\n\nother"}),
           Multipart("mixed",
                     {html, "Content-Type: message/rfc822\n" + attached}),
           // With nothing else to see, the reader opens it.
           Multipart("mixed",
                     {"\n", "Content-Disposition: attachment\n" + html}),
           Multipart("alternative", {"\nshown", Join(kHtml, "<p>")}),
       }) {
    EXPECT_EQ(Body(message), "shown") << message;
  }
  EXPECT_EQ(Body(Multipart("mixed", {picture, attached})), "");
  EXPECT_EQ(Body(Multipart("mixed", {html, other})), "shown other");
  EXPECT_EQ(Body(Multipart("alternative", {html, other})), "shown other");
}

TEST(Mime, NothingThatComesFirstKeepsTheTextFromBeingRead) {
  const std::string text = "Content-Transfer-Encoding: base64\n\ndGV4dA";
  std::string nested = text;
  for (int i = 0; i < 300; ++i) nested = Multipart("mixed", {nested});
  for (const std::string& message : {
           nested,
           Join(Repeat(Join(kMixed, "--b\n"), 20000), text),
           Join(kMixed, Repeat("--b\n\n", 20000), "--b\n", text),
           Join(kMixed, Repeat("--\n", 100000), "--b\n", text),
           Join(Repeat("Content-Language: en\n", 100000), text),
           Join(kMixed, "--b\nno header\n", text),
           Join("Content-Type: image/png\nContent-Type: text/plain\n", text),
           Join(kHtml, "<!--", Repeat("x", 3 << 20), "-->text"),
       }) {
    EXPECT_EQ(Body(message), "text") << message.substr(0, 100);
  }
}

TEST(Mime, ALimitBecomesAFeature) {
  EXPECT_THAT(Tags(Join(kMixed, Repeat("--b\n\nx\n", kMaxMimeParts - 1))),
              Not(Contains("limit=parts")));
  EXPECT_THAT(Tags(Join(kMixed, Repeat("--b\n\nx\n", kMaxMimeParts))),
              Contains("limit=parts"));
  const std::string enclosed =
      Repeat("Content-Type: message/rfc822\n\n", 10000) + "\ntext";
  EXPECT_THAT(Tags(enclosed), Contains("limit=enclosures"));
  EXPECT_TRUE(Body(enclosed).ends_with("text"));
  EXPECT_THAT(Tags(Repeat("word ", kMaxBodyBytes / 4)), Contains("limit=text"));
  EXPECT_THAT(
      Tags(Repeat("Subject:\n", 1000) + "Subject: last\nFrom: a@b.org\n"),
      IsSupersetOf({"limit=headers", "subject=last", "sender=b.org"}));
}

TEST(Mime, ParametersAsSendersWriteThem) {
  for (const char* type : {
           "multipart/mixed; boundary=\"a b\"",
           "Multipart / Mixed (comment); x=\";\";\n BOUNDARY = \"a\\ b\" (c)",
           "multipart/mixed boundary=a b",
           "multipart/mixed; boundary*1=b; boundary*0*=utf-8'en'a%20",
       }) {
    EXPECT_EQ(
        Body(Join("Content-Type: ", type, "\n\nx\n--a b \n\ntext\n--a b--")),
        "text")
        << type;
  }
}

TEST(Mime, UuencodedText) {
  const std::string file = "begin 644 a.txt\n,;&]T=&5R>2!W:6YS\n`\nend\n";
  EXPECT_EQ(Body("Content-Transfer-Encoding: x-uuencode\n\n" + file),
            "lottery wins");
  EXPECT_EQ(Body("\nbefore\n" + file + "after"), "before lottery wins after");
  const std::string binary = "\nbegin 644 a.exe\n#````\n`\nend\n";
  EXPECT_EQ(Body(binary), "");
  EXPECT_THAT(Tags(binary), Contains("attachment-type=exe"));
  EXPECT_EQ(Body("\nbegin 10 minutes\nearly"), "begin 10 minutes early");
}

TEST(Mime, AttachedMessagesComeAsTheyWere) {
  const std::string inner =
      "Content-Type: message/rfc822\r\n\r\nTo: a\r\n\r\nx";
  EXPECT_THAT(
      AttachedMessages(
          Join(kMixed,
               "--b\r\n\r\nnote\r\n--b\r\nContent-Type: message/rfc822\r\n\r\n",
               inner,
               "\r\n--b\nContent-Type: a/b; name=A.EML\n"
               "Content-Transfer-Encoding: base64\n\nVG86IGIK\n--b--")),
      ElementsAre(inner, "To: b\n"));
  EXPECT_THAT(AttachedMessages("To: a\n\ntext"), ElementsAre());
}

TEST(Charsets, HeadersAndBodiesUseTheSameSupersets) {
  for (const auto& [charset, bytes, text] :
       std::vector<std::array<std::string, 3>>{
           {"Shift_JIS", "=87=40", "①"},
           {"iso-2022-jp", "=1B$B-!=1B(B", "①"},
           {"ks_c_5601-1987", "=8C=63", "똠"},
           {"euc-kr", "=8C=63", "똠"},
           {"gb2312", "=E9=46", "镕"},
           {"ISO_8859-1", "=80", "€"},
           {"us-ascii", "=C3=A9", "é"},
           {"made-up", "=E9", "é"},
           {"ibm037", "a=E9", "aé"},
           {"utf-16be", "=00a", "a"},
           {"utf-7", "+AOk-", "é"},
       }) {
    const Fields fields = Parse(fmt::format(
        "Subject: =?{0}?q?{1}?=\nContent-Type: text/plain; charset={0}\n"
        "Content-Transfer-Encoding: quoted-printable\n\n{1}",
        charset, bytes));
    EXPECT_EQ(fields.subject, text) << charset;
    EXPECT_EQ(fields.body, text + "\n") << charset;
  }
  EXPECT_EQ(Seen("<meta charset='koi8-r'>\xd4\xd2\xc9"), "три");
}

TEST(Headers, EncodedWords) {
  const auto subject = [](std::string_view value) {
    return Parse(Join("Subject: ", value, "\n\n")).subject;
  };
  EXPECT_EQ(subject("a =?utf-8?q?b_=C3?=\n =?UTF-8?B?qQ?= c"), "a b é c");
  EXPECT_EQ(subject("=?x =?utf-8?b?a"), "=?x =?utf-8?b?a");
  EXPECT_EQ(subject(Repeat("=?utf-8?q?_?= ", 5000) + "last"), " last");
}

TEST(Headers, VerdictsAndDeliveryLeaveNoTrace) {
  const std::string message = "From: a@example.org\nSubject: hello\n\ntext\n";
  const std::string delivered =
      "Return-Path: <a@example.org>\nX-Spam-Flag: YES\nStatus: RO\n"
      "Authentication-Results: a; dmarc=pass\nReceived-SPF: pass\n" +
      message;
  EXPECT_EQ(Tags(delivered), Tags(message));
  EXPECT_EQ(MessageIdentity(delivered), MessageIdentity(message));
}

TEST(Headers, UndeclaredBytesThatAreNotUtf8AreWindows1252) {
  const Fields fields = Parse("Subject: a \xf4\xbc\x80\n\nb \xf4\xbc\x80");
  EXPECT_EQ(fields.subject, "a ô¼€");
  EXPECT_EQ(fields.body, "b ô¼€\n");
}

TEST(Identity, FollowsWhatTheSenderWrote) {
  const uint64_t identity = MessageIdentity("To: a\nSubject: b c\n\nFrom x\n");
  EXPECT_EQ(MessageIdentity("subject: b\r\n c\r\nTo: a\r\n\r\n>From x\r\n\r\n"),
            identity);
  EXPECT_NE(MessageIdentity("To: a\nSubject: b c\n\nFrom y\n"), identity);
  EXPECT_NE(MessageIdentity("To: d\nSubject: b c\n\nFrom x\n"), identity);
}

TEST(Identity, IgnoresWhereAHugeMessageWasCut) {
  const std::string line(1 << 20, 'a');
  const size_t lines = kMaxIdentityBytes / line.size();
  const uint64_t identity = MessageIdentity(Repeat("\n" + line, lines));
  EXPECT_EQ(MessageIdentity(Repeat("\r\n" + line, lines + 1)), identity);
  EXPECT_NE(MessageIdentity(Repeat("\n" + line, lines - 1)), identity);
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
