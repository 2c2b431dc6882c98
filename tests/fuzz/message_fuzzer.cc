// Any bytes are a message. Its text is valid UTF-8, and marking it leaves our
// verdict the only one and its body as it was.

#include "classifier/featurizer.h"
#include "classifier/sent_mail.h"
#include "fuzz/fuzzing.h"
#include "mail/attached.h"
#include "mail/authentication.h"
#include "mail/correspondence.h"
#include "mail/headers.h"
#include "mail/identity.h"
#include "mail/marking.h"
#include "mail/message_parser.h"
#include "mail/sender.h"
#include "util/strings.h"

namespace tamis {
namespace {

void CheckParsing(std::string_view message) {
  static auto* const kParser = new MessageParser();
  Fields fields;
  kParser->Parse(message, &fields);
  Require(IsUtf8(fields.body) && IsUtf8(fields.subject), "the text is UTF-8");
  for (size_t i = 0; i < fields.size(); ++i) {
    Require(IsUtf8(fields[i].text), "each field is UTF-8");
  }
}

void CheckFeatures(std::string_view message) {
  static const auto kFeaturizer =
      Featurizer::Make({.profile = Profile::kMail}).value();
  Featurizer::Reader reader(*kFeaturizer);
  const Document document = Document::Mail(message);
  const auto keys = reader.Extract(document).value().vector.keys;
  const std::vector<uint32_t> scored(keys.begin(), keys.end());
  const auto named = reader.ExtractNamed(document, Vectorizer::Names::kWords);
  Require(std::ranges::equal(scored, named.value().features.vector.keys),
          "an explanation has the features that are scored");
  for (size_t i = 0; i < reader.readings(); ++i) {
    reader.ExtractReading(i, Vectorizer::Names::kNone);
  }
}

void CheckMarking(std::string_view message) {
  const MarkedMessage marked = Mark(message, {{"X-Spam-Flag", "NO"}});
  Require(message.ends_with(marked.body), "the body stays");
  Require(FindHeader(marked.head, "X-Spam-Flag") == "NO", "it has our verdict");
  HeaderReader reader(marked.head);
  int verdicts = 0;
  while (const auto header = reader.Next()) {
    verdicts += IsVerdictHeader(header->name) ? 1 : 0;
  }
  Require(verdicts == 1, "it has no other verdict");
}

// The seeds' verifier is "mx".
void CheckTrust(const std::string& message) {
  const std::string author = SoleAuthor(message);
  Require(author.empty() || std::ranges::count(author, '@') == 1,
          "an author has one domain");
  const std::string domain = author.substr(author.find('@') + 1);
  AuthenticationOf(domain, message, "mx");
  Require(
      AuthenticationOf(
          domain, "Authentication-Results: mx; dmarc=fail\nA: b\n" + message,
          "mx") == Authentication::kFailed,
      "nothing that a sender writes outweighs a failure");
  AnsweredIds(message);
  std::vector<SentEntry> sent;
  SentMail::NoteSaved(message, &sent);
  SentMail::NoteSending(message, Recipients(message), &sent);
}

}  // namespace

void Fuzz(std::string_view input) {
  CheckParsing(input);
  CheckFeatures(input);
  CheckMarking(input);
  CheckTrust(std::string(input));
  MessageIdentity(input);
  Sender::Of(input);
  AttachedMessages(input);
}

}  // namespace tamis
