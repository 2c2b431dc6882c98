#include "mail/header_features.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "mail/charsets.h"
#include "mail/excerpt.h"
#include "mail/headers.h"
#include "mail/links.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int kMaxHeaders = 200;
constexpr size_t kMaxNameBytes = 80;
constexpr size_t kMaxHeaderValueBytes = 600;
constexpr size_t kMaxOtherValueBytes = 100;
constexpr size_t kMaxSubjectBytes = 8 << 10;

// Any number of headers can be made up, and no reader sees them. So those that
// are not standard share this much room, which each takes by its name and
// words.
constexpr size_t kRoomForOthers = 600;

// Signatures are unique to each message, so only their presence tells anything.
bool IsOpaque(std::string_view name) {
  return name.ends_with("-signature") || name == "arc-seal" ||
         name == "autocrypt";
}

// A sender can forge these, and the site's own are often added after the
// verdict but before the lesson.
bool IsAuthenticationResult(std::string_view name) {
  return name.ends_with("authentication-results") || name == "received-spf";
}

// A date says when the lessons were gathered, not what the message is.
std::string_view WithoutDate(std::string_view name, std::string_view value) {
  if (name.ends_with("date") || name.ends_with("time")) return {};
  return name.ends_with("received") ? value.substr(0, value.rfind(';')) : value;
}

void AddHeaderTag(std::string_view name, std::string_view text,
                  Fields* fields) {
  fields->Add({Fields::Type::kTag, kHeaders, name, text});
}

// The domains that a message claims to come from, and whether they agree.
class Senders {
 public:
  void Note(std::string_view name, std::string_view value) {
    if (name == "from") {
      from_ = AddressHost(value);
    } else if (name == "reply-to") {
      reply_to_ = AddressHost(value);
    } else if (name == "message-id") {
      message_id_ = AddressHost(value);
    } else if (name == "dkim-signature") {
      while (!value.empty()) {
        const std::string_view item = Trim(TakeUntil(&value, ';'));
        if (item.starts_with("d=")) signer_ = Lower(Printable(item.substr(2)));
      }
    }
  }

  void AddTo(Fields* fields) const {
    if (from_.empty()) return;
    AddHeaderTag("sender", Domain(from_), fields);
    if (!signer_.empty()) AddHeaderTag("signer", Domain(signer_), fields);
    Compare("reply-domain", reply_to_, fields);
    Compare("id-domain", message_id_, fields);
    Compare("signer-domain", signer_, fields);
  }

 private:
  void Compare(std::string_view tag, const std::string& host,
               Fields* fields) const {
    if (host.empty()) return;
    AddHeaderTag(tag, Domain(host) == Domain(from_) ? "sender" : "other",
                 fields);
  }

  std::string from_, reply_to_, message_id_, signer_;
};

}  // namespace

void ReadHeaders(std::string_view message, std::string_view charset,
                 Fields* fields) {
  Senders senders;
  std::string name;
  std::string decoded;
  std::array<bool, kStandardHeaders.size()> had{};
  size_t other_bytes = 0;
  int count = 0;
  HeaderReader reader(message);
  while (const auto header = reader.NextPastMalformed()) {
    name = header->name.substr(0, kMaxNameBytes);
    absl::AsciiStrToLower(&name);
    if (IsFilterHeader(name) || IsDeliveryHeader(name) ||
        IsAuthenticationResult(name)) {
      continue;
    }
    const auto place = static_cast<size_t>(
        std::ranges::find(kStandardHeaders, name) - kStandardHeaders.begin());
    const bool standard = place < had.size();
    // The first of each standard header is read, whatever comes before it.
    const bool essential =
        standard && !header->value.empty() && !std::exchange(had[place], true);
    if (++count > kMaxHeaders && !essential) continue;
    if (!standard && other_bytes >= kRoomForOthers) continue;

    senders.Note(name, header->value);
    AddHeaderTag("header", name, fields);
    if (IsOpaque(name)) continue;
    std::string_view text =
        DecodeHeader(WithoutDate(name, header->value), &decoded, charset);
    if (essential && text.size() > kMaxHeaderValueBytes) {
      text = decoded = WithoutFiller(text);
    }
    if (essential && name == "subject") {
      fields->subject = Utf8Prefix(text, kMaxSubjectBytes);
    }
    text =
        Utf8Prefix(text, standard ? kMaxHeaderValueBytes : kMaxOtherValueBytes);
    fields->Add({Fields::Type::kWords, kHeaders, name, text});
    if (!standard) other_bytes += name.size() + text.size();
  }
  senders.AddTo(fields);
  if (count > kMaxHeaders) AddHeaderTag("limit", "headers", fields);
}

}  // namespace tamis
