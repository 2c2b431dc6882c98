#include "input/mailboxes.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "mail/charsets.h"
#include "mail/headers.h"
#include "util/file.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

// A header that the mailbox's own program has put on top. Any below the first
// Received may be the sender's.
std::string_view OwnHeader(std::string_view message, std::string_view name) {
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (EqualsIgnoreCase(header->name, name)) return header->value;
    if (EqualsIgnoreCase(header->name, "received")) break;
  }
  return {};
}

bool HasBit(std::string_view hex, uint32_t bit) {
  uint32_t bits = 0;
  std::from_chars(hex.data(), hex.data() + hex.size(), bits, 16);
  return (bits & bit) != 0;
}

}  // namespace

Place PlaceOfFolder(std::string_view name) {
  static const RE2 kInbox(R"((?i)\.?inbox)");
  static const RE2 kJunk(
      R"((?i)\.?(?:(?:inbox|\[[^.]*\])\.)?(.*\.)?)"
      R"((?:spam|junk(?:[ -]?(?:e-?mail|e-post|mail|folder))?|bulk(?: mail)?))");
  static const RE2 kArchive(
      R"((?i)\.?(inbox\.)?)"
      R"((archives?|archiv|archivio|archivo|archief|arquivo|arkiv)(\..*)?)");
  // A Maildir's names have letters beyond ASCII in IMAP's form of UTF-7.
  static const RE2 kSent(
      R"((?i)\.?(inbox\.)?(sent([ -](items|mail|messages))?|)"
      R"(gesendet(e (elemente|objekte))?|(\S+ )?envoy(é|&AOk-)s|)"
      R"((\S+ )?enviad[oa]s|posta inviata|inviati|verzonden( items)?|skickat))");
  if (RE2::FullMatch(ToRe2(name), kSent)) return Place::kSent;
  if (RE2::FullMatch(ToRe2(name), kInbox)) return Place::kInbox;
  if (std::string parent; RE2::FullMatch(ToRe2(name), kJunk, &parent)) {
    // Inside another folder, the name may be that of a project or a list.
    return parent.empty() ? Place::kJunk : Place::kOther;
  }
  return RE2::FullMatch(ToRe2(name), kArchive) ? Place::kArchive
                                               : Place::kOther;
}

std::string GmailLabels(std::string_view message) {
  std::string buffer;
  return std::string(
      DecodeHeader(OwnHeader(message, "x-gmail-labels"), &buffer));
}

Place PlaceOfGmailLabels(std::string_view labels) {
  // The first of these that a message has decides.
  constexpr std::array<std::pair<std::string_view, Place>, 8> kPlaces = {{
      {"spam", Place::kJunk},
      {"trash", Place::kTrash},
      {"bin", Place::kTrash},
      {"sent", Place::kSent},
      {"drafts", Place::kOther},
      {"chat", Place::kOther},
      {"inbox", Place::kInbox},
      {"archived", Place::kArchive},
  }};
  const std::vector<std::string> present = SplitList(Lower(labels));
  for (const auto& [label, place] : kPlaces) {
    if (std::ranges::count(present, label) > 0) return place;
  }
  return Place::kOther;
}

bool IsExpunged(std::string_view message) {
  constexpr uint32_t kExpunged = 0x8;
  constexpr uint32_t kDeletedOnImapServer = 0x200000;
  return HasBit(OwnHeader(message, "x-mozilla-status"), kExpunged) ||
         HasBit(OwnHeader(message, "x-mozilla-status2"), kDeletedOnImapServer);
}

bool HasSpamVerdict(std::string_view message) {
  static const RE2 kVerdict(
      R"((?i)^(x-(spam|spam-flag|spam-status|tamis-flag):\s*(yes|true)|)"
      R"(x-(bogosity|dspam-result):\s*spam)\b)",
      RE2::Latin1);
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (RE2::PartialMatch(ToRe2(header->raw), kVerdict)) return true;
  }
  return false;
}

MaildirFlags::MaildirFlags(const std::string& maildir) {
  const std::string text =
      ReadFile(maildir + "/dovecot-keywords").value_or(std::string());
  for (std::string_view lines = text; !lines.empty();) {
    std::string_view line = TakeUntil(&lines, '\n');  // Such as "0 $Junk".
    const auto number = ParseNumber<unsigned>(TakeUntil(&line, ' '));
    if (number && *number < 26 &&
        (EqualsIgnoreCase(line, "$junk") || EqualsIgnoreCase(line, "junk"))) {
      junk_ += static_cast<char>('a' + *number);
    }
  }
}

bool MaildirFlags::HasAny(std::string_view file, std::string_view letters) {
  // Where a file's name may not have a colon, programs put another sign.
  static const RE2 kFlags(R"([:;!]2,([A-Za-z]*)$)", RE2::Latin1);
  std::string flags;
  return !letters.empty() && RE2::PartialMatch(ToRe2(file), kFlags, &flags) &&
         flags.find_first_of(letters) != std::string::npos;
}

}  // namespace tamis
