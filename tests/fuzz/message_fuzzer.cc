// Any bytes are a message. Its text is valid UTF-8, and marking it leaves our
// verdict the only one and its body as it was.

#include <cstdint>
#include <cstdlib>

#include "mail/headers.h"
#include "mail/identity.h"
#include "mail/marking.h"
#include "mail/message_parser.h"
#include "util/strings.h"

namespace tamis {
namespace {

void CheckParsing(std::string_view message) {
  static auto* const kParser = new MessageParser();
  Fields fields;
  kParser->Parse(message, &fields);
  if (!IsUtf8(fields.body) || !IsUtf8(fields.subject)) std::abort();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!IsUtf8(fields[i].text)) std::abort();
  }
}

void CheckMarking(std::string_view message) {
  const MarkedMessage marked = Mark(message, {{"X-Spam-Flag", "NO"}});
  if (!message.ends_with(marked.body)) std::abort();
  if (FindHeader(marked.head, "X-Spam-Flag") != "NO") std::abort();
  HeaderReader reader(marked.head);
  int verdicts = 0;
  while (const auto header = reader.Next()) {
    verdicts += IsVerdictHeader(header->name) ? 1 : 0;
  }
  if (verdicts != 1) std::abort();
}

}  // namespace
}  // namespace tamis

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view message(reinterpret_cast<const char*>(data), size);
  tamis::CheckParsing(message);
  tamis::CheckMarking(message);
  tamis::MessageIdentity(message);
  return 0;
}
