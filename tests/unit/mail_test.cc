#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unicode/unistr.h>

#include "mail/attached.h"
#include "mail/body_features.h"
#include "mail/identity.h"
#include "mail/links.h"
#include "mail/marking.h"
#include "mail/message_parser.h"
#include "text/normalizer.h"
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

std::string Repeated(std::string_view text, size_t times) {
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
        "<i style=font-size:0> </i>"}) {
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

TEST(Html, WhatOnlySomeClientsHideIsReadAndNoted) {
  std::vector<std::string> pages = {
      "<p hidden>text", "<p><style>p{display:none}</style>text",
      "<style>body p{font-size:0}</style><p>text",
      "<style>@media (max-width:400px){p{display:none}}</style><p>text",
      "<meta name=color-scheme content='light dark'><font color=white>text"};
  for (const char* style :
       {"visibility:hidden", "opacity:0", "transform:scale(0)",
        "position:absolute;left:-9999px", "margin:0 0 0 -99em",
        "text-indent:-9999px", "height:0;overflow:hidden", "color:transparent",
        "color:#fefefe01", "color:rgba(0,0,0,0)", "clip-path:inset(50%)",
        "color-scheme:dark;color:#fff"}) {
    pages.push_back(fmt::format("<p style='{}'>text", style));
  }
  for (const std::string& page : pages) {
    EXPECT_EQ(Seen(page), "text") << page;
    EXPECT_THAT(Tags(Join(kHtml, page)), Contains("styling=doubtful")) << page;
  }
}

std::vector<std::string> Readings(std::string_view html) {
  MessageParser parser;
  Fields fields;
  parser.Parse(Join(kHtml, html), &fields);
  std::vector<std::string> readings = parser.readings();
  for (std::string& text : readings) absl::RemoveExtraAsciiWhitespace(&text);
  return readings;
}

TEST(Html, OrdinaryStylesRaiseNoDoubt) {
  const std::string page =
      "<style>a:hover{color:red}</style><div style='margin:-2px "
      "auto;opacity:.8;"
      "position:relative;overflow:hidden;width:100%'><b>S</b>ome <a>text</a>."
      "<p style='display:none;opacity:0'>preview</p><p hidden>&nbsp;</p>";
  EXPECT_THAT(Tags(Join(kHtml, page)), Not(Contains("styling=doubtful")));
  EXPECT_THAT(Readings(page), ElementsAre());
}

TEST(Html, AWordWithDoubtfulLettersIsReadBothWays) {
  for (const char* page : {
           "a lot<i hidden>x</i>tery b",
           "<style>body i{display:none}</style>a lot<i>x</i>tery b",
           "<style>[x]{color:#fff}</style>a lot<i x>x</i>tery b",
           "a lot<i>x</i>tery b<style>i{font-size:0}</style>",
           "a lot<i style='float:right'>x</i>tery b",
           "a lot<i style='font-size:calc(0px)'>x</i>tery b",
           "a lot<video>x</video>tery b",
           "<div style='scale:2'>a lot<i hidden>x</i>tery b",
       }) {
    EXPECT_THAT(Readings(page), ElementsAre("a lottery b", "a lotxtery b"))
        << page;
    EXPECT_EQ(Seen(page), "a lottery b a lotxtery b") << page;
  }
  for (const char* gap : {"<i hidden> </i>", "<br hidden>", "&thinsp;"}) {
    EXPECT_THAT(Readings(Join("lot", gap, "tery")),
                ElementsAre("lottery", Not("lottery")));
  }
  EXPECT_THAT(Readings("<i hidden>x</i>lottery<i hidden>x</i>"),
              Contains("lottery"));
  EXPECT_THAT(Readings("x<b hidden>x lot<i hidden>x</i>tery</b>"),
              Contains("xx lottery"));
  EXPECT_THAT(Readings("one<i hidden> </i> two<p hidden>three<p>four"),
              ElementsAre());
}

TEST(Html, PaddingThatSomeClientsHideIsLeftOutOfOneReading) {
  const std::string padding = Repeated(" word", 20);
  EXPECT_THAT(Readings(Join("text <i hidden>", padding)),
              ElementsAre("text" + padding, "text"));
  // This rule may match nothing, and then no client shows the rest alone.
  EXPECT_THAT(
      Readings(Join("<style>.a i{display:none}</style>text <i>", padding)),
      ElementsAre());
}

TEST(Html, WhereMostTextSeemsHiddenThatIsAReadingOfItsOwn) {
  const std::string words = Repeated(" w<b>o</b>rd&#33;", 30);
  const std::string page = Join("hello <p style='font:1px inherit'>", words);
  EXPECT_THAT(Readings(page),
              ElementsAre("hello", Repeated(" word!", 30).substr(1)));
  EXPECT_EQ(Seen(page), "hello");
  EXPECT_THAT(Readings(Repeated("hello ", 40) + page), ElementsAre());
}

TEST(Html, AGapThatMayGoUnnoticedIsReadBothWays) {
  for (const char* gap : {"<img width=0>", "<font color=white>.</font>"}) {
    EXPECT_THAT(Readings(Join("lot", gap, "tery")),
                ElementsAre("lottery", Not("lottery")));
    EXPECT_THAT(Readings(Join("one ", gap, "two<br>", gap, "three")),
                ElementsAre());
  }
}

std::string ForOutlook(std::string_view html) {
  return Join("<!--[if gte mso 9]>", html, "<![endif]-->");
}

TEST(Html, WhatOnlyOutlookShowsIsRead) {
  const std::string link = "<a href=http://prize.example>win&#33;</a>";
  EXPECT_EQ(Seen(Join("<p style=font-size:0>", ForOutlook(link))), "win!");
  EXPECT_THAT(Tags(Join(kHtml, ForOutlook(link))),
              Not(Contains("link=prize.example")));
  EXPECT_EQ(Seen(ForOutlook("<xml></xml><style>p{}</style>win")), "win");
  EXPECT_THAT(Readings(Join("lot", ForOutlook("te"), "ry")),
              ElementsAre("lotry", "lottery"));
  const std::string padding = Repeated(" word", 20);
  EXPECT_THAT(Readings(Join("text ", ForOutlook(padding))),
              ElementsAre("text" + padding, "text"));
}

TEST(Html, OutlooksUsualCommentsAddNothing) {
  for (const char* inside :
       {"<table><tr><td>&nbsp;", "<style>p { margin: 0 }</style>",
        "<noscript><xml><o:PixelsPerInch>96</o:PixelsPerInch></xml></noscript>",
        "<p style='display:none'>hidden</p>"}) {
    EXPECT_EQ(Seen(Join("lot", ForOutlook(inside), "tery")), "lottery");
  }
  EXPECT_EQ(Seen("<!--[if !mso]><!-->others<!--<![endif]-->"), "others");
  EXPECT_EQ(Seen("<!--[if !mso]>nobody<![endif]-->"), "");
  const std::string button =
      Join("<p>Go<p>", ForOutlook("<center>Buy</center>"), "<a>Buy</a>");
  EXPECT_EQ(Seen(button), "Go Buy Buy");
  EXPECT_THAT(Readings(button), ElementsAre());
}

TEST(Html, OverridesTurnLettersRound) {
  const auto read = [](const std::string& text) {
    std::string normal;
    Normalize(text, &normal);
    absl::RemoveExtraAsciiWhitespace(&normal);
    return normal;
  };
  for (const char* page : {
           "<bdo dir=rtl>eno</bdo> <bdo dir=rtl>owt</bdo>",
           "<bdo dir=RTL>owt <b>e</b>no</bdo>",
           "<bdo dir=rtl>no</bdo><bdo dir=rtl>e</bdo> two",
           "<bdo dir=rtl>owt <bdo dir=ltr>one</bdo></bdo>",
           "<div dir=rtl><bdo>eno<br>owt</bdo></div>",
       }) {
    EXPECT_THAT(read(Parse(Join(kHtml, page)).body),
                testing::MatchesRegex("one[ \n]two"))
        << page;
  }
  const std::vector<std::string> readings =
      Readings("<p style='direction:rtl;unicode-bidi:bidi-override'>eno");
  ASSERT_EQ(readings.size(), 2);
  EXPECT_EQ(read(readings[0]), "eno");
  EXPECT_EQ(read(readings[1]), "one");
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
        "<a style=display:none href=http://{0}.example.org>a</a>"
        "<img style=display:none src=http://{0}.example.org>",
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
       {Repeated("<b>", 1001), Repeated("<wbr>", 20000), tag + "></span>"}) {
    EXPECT_EQ(Seen(before + "seen<i style=display:none>unseen</i>"), "seen");
  }
  EXPECT_EQ(Seen(tag + " style=display:none>unseen</span>seen"), "seen");
}

TEST(Html, PastALimitAllTextIsSeen) {
  std::string formatting;
  for (int i = 0; i < 500; ++i) formatting += fmt::format("<b id={}>", i);
  for (const std::string& before :
       {Repeated("<div>", 100000),
        Repeated("<span>", 500) + Repeated("</x>", 5000),
        Join("<p>", formatting, Repeated("<p> ", 5000)),
        Join("<style>", Repeated("a,", 30000), "a{color:red}</style>")}) {
    const std::string message = Join(kHtml, "<div style=display:none>", before,
                                     "<style>code</style>text");
    EXPECT_EQ(Body(message), "text");
    EXPECT_THAT(Tags(message), Contains("limit=html"));
  }
}

TEST(Html, FillerDoesNotUseUpTheText) {
  const std::string filler = Repeated("&zwnj;&nbsp;\u00ad ", kMaxBodyBytes / 4);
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

TEST(Links, HostsAreThoseOfTheUrlStandard) {
  for (const char* url :
       {"http://a;@b.example/", "http:b.example", R"(http:\\b.example\@a)",
        "HTTP:///%62.Example.:80", "\x01 ht\ntp://b.ex\tample ", "//b.example",
        "https://a@a:a@b.example?@a", "http://b.example#@a",
        "http://\uff42\u00ad\u3002example"}) {
    EXPECT_EQ(UrlHost(url), "b.example") << url;
  }
  EXPECT_EQ(UrlHost(Join("http://", Repeated("a", 9999), "@b.example")),
            "b.example");
  EXPECT_EQ(UrlHost("http://Bücher.example"), "xn--bcher-kva.example");
  for (const char* url : {"http://3221225985", "http://0xc0.0.01001"}) {
    EXPECT_EQ(UrlHost(url), "192.0.2.1") << url;
  }
  EXPECT_EQ(UrlHost("http://[2001:DB8:0::1]:80/"), "[2001:db8::1]");
  for (const char* url : {"", "a/b", "mailto:a@b.example", "http://a b/",
                          "http://a%40b/", "http://%ff/", "http://[a/"}) {
    EXPECT_EQ(UrlHost(url), "") << url;
  }
  EXPECT_THAT(Tags("\n(http://a;@%62.example), http://c.example\uff0c好"),
              IsSupersetOf({"link=b.example", "link=c.example"}));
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
       {"To: " + Repeated("group:", 200000),
        "Cc : " + Repeated("a@example.org,\n ", 200000) + "b",
        "Content-Type: text/plain" + Repeated(";\n a=b", 200000)}) {
    EXPECT_EQ(Body(Join(kMixed, "--b\nContent-Type: message/rfc822\n\n", header,
                        "\n\ntext\n--b--\n")),
              "text");
  }
}

TEST(Mime, AHugePartDoesNotHideTheNext) {
  EXPECT_TRUE(Parse(Join(kMixed, "--b\n\n", Repeated("filler line\n", 300000),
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

TEST(Mime, ANameDoesNotHideTheBody) {
  const std::string named = "Content-Type: text/html; name=a\n\nshown";
  const std::string attached = "Content-Disposition: attachment\n" + named;
  for (const std::string& message : {
           Multipart("alternative", {"\nplain", named}),
           Multipart("alternative", {"\nplain", attached}),
           Multipart("mixed", {named, "\nplain"}),
           Multipart("mixed", {"\nplain", Multipart("related", {named})}),
       }) {
    EXPECT_THAT(Body(message), testing::AnyOf("plain shown", "shown plain"))
        << message;
  }
}

TEST(Mime, FlowedTextHasWholeWords) {
  const std::string text = "\n\nlot \nte \n ry  \n> wi \n> ns \nnow \n-- \nme";
  EXPECT_EQ(Body("Content-Type: text/plain; format=Flowed; DelSp=Yes" + text),
            "lottery > wins now -- me");
  EXPECT_EQ(Body("Content-Type: text/plain; format=flowed" + text),
            "lot te ry > wi > ns now -- me");
}

TEST(Mime, NothingThatComesFirstKeepsTheTextFromBeingRead) {
  const std::string text = "Content-Transfer-Encoding: base64\n\ndGV4dA";
  std::string nested = text;
  for (int i = 0; i < 300; ++i) nested = Multipart("mixed", {nested});
  for (const std::string& message : {
           nested,
           Join(Repeated(Join(kMixed, "--b\n"), 20000), text),
           Join(kMixed, Repeated("--b\n\n", 20000), "--b\n", text),
           Join(kMixed, Repeated("--\n", 100000), "--b\n", text),
           Join(Repeated("Content-Language: en\n", 100000), text),
           Join(kMixed, "--b\nno header\n", text),
           Join("Content-Type: image/png\nContent-Type: text/plain\n", text),
           Join(kHtml, "<!--", Repeated("x", 3 << 20), "-->text"),
       }) {
    EXPECT_EQ(Body(message), "text") << message.substr(0, 100);
  }
}

TEST(Mime, ALimitBecomesAFeature) {
  EXPECT_THAT(Tags(Join(kMixed, Repeated("--b\n\nx\n", kMaxMimeParts - 1))),
              Not(Contains("limit=parts")));
  EXPECT_THAT(Tags(Join(kMixed, Repeated("--b\n\nx\n", kMaxMimeParts))),
              Contains("limit=parts"));
  const std::string enclosed =
      Repeated("Content-Type: message/rfc822\n\n", 10000) + "\ntext";
  EXPECT_THAT(Tags(enclosed), Contains("limit=enclosures"));
  EXPECT_TRUE(Body(enclosed).ends_with("text"));
  EXPECT_THAT(Tags(Repeated("word ", kMaxBodyBytes / 4)),
              Contains("limit=text"));
  EXPECT_THAT(
      Tags(Repeated("Subject:\n", 1000) + "Subject: last\nFrom: a@b.org\n"),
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
           {"utf-16", "=00a", "a"},
           {"utf-16", "a=00", "a"},
           {"x-gbk", "=D6=D0=80", "中€"},
           {"x-cp1251", "=E4", "д"},
           {"dos-874", "=A1", "ก"},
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

TEST(Charsets, APageCanDeclareOneThatLooksLikeAscii) {
  EXPECT_EQ(Seen("<meta charset=iso-2022-jp>\x1b$BF|K\\\x1b(B"), "日本");
}

TEST(Charsets, UndeclaredTextIsDetected) {
  for (const auto& [charset, text] : std::vector<std::array<std::string, 2>>{
           {"koi8-r",
            "Здравствуйте, мы предлагаем вам лучшие товары по низкой цене"},
           {"windows-1251", "Добрый день, это письмо пришло вам по ошибке"},
           {"gbk", "您好，我们公司有大量的产品可以提供，价格优惠，欢迎来电"},
           {"shift_jis", "こんにちは、今日は新しい商品のお知らせがあります"},
           {"iso-2022-jp", "こんにちは、今日は新しい商品のお知らせがあります"},
           {"windows-1252", "It’s only £5 at the café on the corner"},
       }) {
    const icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
    std::string bytes(200, '\0');
    bytes.resize(wide.extract(0, wide.length(), bytes.data(), bytes.size(),
                              charset.c_str()));
    EXPECT_EQ(Body("\n" + bytes), text) << charset;
    EXPECT_EQ(Parse("Subject: " + bytes).subject, text) << charset;
  }
}

TEST(Headers, RawBytesAreInTheCharsetOfTheBody) {
  const std::string part = "Content-Type: text/plain; charset=koi8-r\n\ntext";
  for (const std::string& rest : {part, Multipart("mixed", {part})}) {
    EXPECT_EQ(Parse("Subject: \xd4\xd2\xc9\n" + rest).subject, "три");
    EXPECT_EQ(Parse("Subject: é\n" + rest).subject, "é");
  }
  EXPECT_EQ(Parse("Subject: \xe9\nContent-Type: text/plain; charset=utf-8\n\na")
                .subject,
            "é");
}

TEST(Headers, AMalformedLineHidesNoHeaderAfterIt) {
  const std::string rest = "X-A: b\nFrom: a@b.example\nSubject: c\n\ntext";
  for (const char* line : {"no colon\n", ": a\n more\n", "é: a\n"}) {
    const std::string message = Join("To: a\n", line, rest);
    EXPECT_EQ(Tags(message), Tags("To: a\n" + rest));
    EXPECT_EQ(Body(message), "text");
  }
  // Here the blank line is what is missing.
  const std::string message = "To: a\nbuy at\nhttp://a.example\n\nnow";
  EXPECT_EQ(Body(message), "buy at http://a.example now");
  EXPECT_THAT(Tags(message), Not(Contains("header=http")));
}

TEST(Headers, EncodedWords) {
  const auto subject = [](std::string_view value) {
    return Parse(Join("Subject: ", value, "\n\n")).subject;
  };
  EXPECT_EQ(subject("a =?utf-8?q?b_=C3?=\n =?UTF-8?B?qQ?= c"), "a b é c");
  EXPECT_EQ(subject("=?x =?utf-8?b?a"), "=?x =?utf-8?b?a");
  EXPECT_EQ(subject(Repeated("=?utf-8?q?_?= ", 5000) + "last"), " last");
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

TEST(Headers, AFewUndeclaredBytesAreWindows1252) {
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
  const uint64_t identity = MessageIdentity(Repeated("\n" + line, lines));
  EXPECT_EQ(MessageIdentity(Repeated("\r\n" + line, lines + 1)), identity);
  EXPECT_NE(MessageIdentity(Repeated("\n" + line, lines - 1)), identity);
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
