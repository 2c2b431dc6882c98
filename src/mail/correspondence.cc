#include "mail/correspondence.h"

#include "absl/time/time.h"
#include "mail/headers.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Each costs a read of the disk, and the sender chooses how many there are.
constexpr size_t kMaxAnsweredIds = 32;

// Removes the last "<id>" from `*text` and returns the id, if there is one.
std::optional<std::string_view> TakeLastId(std::string_view* text) {
  const size_t close = text->rfind('>');
  const size_t open = text->rfind('<', close);
  if (close == std::string_view::npos || open == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view id = text->substr(open + 1, close - open - 1);
  *text = text->substr(0, open);
  return Trim(id);
}

}  // namespace

std::string_view MessageId(std::string_view message) {
  std::string_view value = FindHeader(message, "message-id");
  return TakeLastId(&value).value_or(value);
}

std::vector<std::string_view> AnsweredIds(std::string_view message) {
  std::string_view parent;
  std::string_view thread;
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (EqualsIgnoreCase(header->name, "in-reply-to")) parent = header->value;
    if (EqualsIgnoreCase(header->name, "references")) thread = header->value;
  }
  std::vector<std::string_view> ids;
  // Some programs leave out the angle brackets.
  if (!parent.empty() && parent.find('<') == std::string_view::npos)
    ids.push_back(Trim(parent));
  for (std::string_view value : {parent, thread}) {
    while (ids.size() < kMaxAnsweredIds) {
      const std::optional<std::string_view> id = TakeLastId(&value);
      if (!id) break;
      ids.push_back(*id);
    }
  }
  return ids;
}

std::vector<std::string> Recipients(std::string_view message) {
  // A quoted name or a comment, which is passed over, or else an address.
  static const RE2 kPart(
      R"("(?:[^"\\]|\\.)*"|\([^()]*\)|([^\s"()<>@,;:\\]+@[\w.-]+))",
      RE2::Latin1);
  std::vector<std::string> addresses;
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    const std::string name = Lower(header->name);
    if (name != "to" && name != "cc" && name != "bcc") continue;
    re2::StringPiece rest = ToRe2(header->value);
    for (std::string address; RE2::FindAndConsume(&rest, kPart, &address);) {
      if (!address.empty()) addresses.push_back(address);
    }
  }
  return addresses;
}

std::optional<absl::CivilDay> DayWritten(std::string_view message) {
  static const RE2 kDay(R"((\d\d?\s+[A-Za-z]{3}\s+\d{4}))", RE2::Latin1);
  std::string day;
  absl::Time time;
  if (!RE2::PartialMatch(ToRe2(FindHeader(message, "date")), kDay, &day) ||
      !absl::ParseTime("%d %b %Y", day, &time, nullptr)) {
    return std::nullopt;
  }
  return absl::ToCivilDay(time, absl::UTCTimeZone());
}

bool IsAutomaticAnswer(std::string_view message) {
  return StartsWithIgnoreCase(FindHeader(message, "auto-submitted"),
                              "auto-replied") ||
         StartsWithIgnoreCase(FindHeader(message, "content-type"),
                              "multipart/report");
}

}  // namespace tamis
