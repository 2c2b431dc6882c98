#include "mail/header_features.h"

#include "mail/decoding.h"
#include "mail/links.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int kMaxHeaders = 200;
constexpr size_t kMaxNameBytes = 80;
constexpr size_t kMaxValueBytes = 600;
constexpr size_t kMaxEncodedBytes = 8 << 10;
constexpr size_t kMaxContentHeaderBytes = 64 << 10;

// Signatures are unique to each message, so only their presence tells anything.
bool IsOpaque(std::string_view name) {
  return name.ends_with("-signature") || name == "arc-seal" ||
         name == "autocrypt";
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
  void Compare(std::string_view tag, std::string_view host,
               Fields* fields) const {
    if (host.empty()) return;
    AddHeaderTag(tag, Domain(host) == Domain(from_) ? "sender" : "other",
                 fields);
  }

  std::string from_, reply_to_, message_id_, signer_;
};

}  // namespace

void ReadHeaders(HeaderReader* reader, Fields* fields,
                 std::string* content_headers) {
  Senders senders;
  std::string name;
  std::string decoded;
  int count = 0;
  while (const auto header = reader->Next()) {
    name = header->name.substr(0, kMaxNameBytes);
    absl::AsciiStrToLower(&name);
    if (IsFilterHeader(name) || IsDeliveryHeader(name)) continue;
    if (name.starts_with("content-") &&
        content_headers->size() + header->raw.size() < kMaxContentHeaderBytes) {
      content_headers->append(name).append(":").append(header->value) += '\n';
    }
    const bool subject = name == "subject" && fields->subject.empty();
    if (++count > kMaxHeaders && !subject) continue;

    const std::string_view value = header->value.substr(0, kMaxEncodedBytes);
    senders.Note(name, value);
    AddHeaderTag("header", name, fields);
    if (IsOpaque(name)) continue;
    const std::string_view text =
        DecodeHeader(WithoutDate(name, value), &decoded);
    if (subject) fields->subject = text;
    fields->Add({Fields::Type::kWords, kHeaders, name,
                 Utf8Prefix(text, kMaxValueBytes)});
  }
  senders.AddTo(fields);
}

}  // namespace tamis
