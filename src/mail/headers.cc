#include "mail/headers.h"

#include <algorithm>
#include <array>

#include "util/strings.h"

namespace tamis {
namespace {

using namespace std::
    string_view_literals;  // NOLINT(google-build-using-namespace)

constexpr std::array kFilterPrefixes = {
    "x-spam"sv,        "x-tamis"sv,
    "x-rspam"sv,       "x-bogosity"sv,
    "x-dspam"sv,       "x-crm114"sv,
    "x-amavis"sv,      "x-virus"sv,
    "x-barracuda"sv,   "x-proofpoint"sv,
    "x-ironport"sv,    "x-forefront"sv,
    "x-ms-exchange"sv, "x-sieve"sv,
    "x-scanned"sv,     "x-pyzor"sv,
    "x-razor"sv,       "x-dcc"sv,
    "x-greylist"sv,    "x-junk"sv,
    "x-osbf"sv,        "x-mimecast"sv,
    "x-cmae"sv,        "x-assp"sv,
    "x-vade"sv,        "x-klms"sv,
    "x-sophos"sv,      "x-text-classification"sv};

constexpr std::array kDeliveryPrefixes = {
    "x-envelope-"sv, "x-mozilla-"sv, "x-imap"sv,      "x-uid"sv,
    "x-gm-"sv,       "x-gmail-"sv,   "x-evolution"sv, "x-kmail-"sv};

constexpr std::array kDeliveryNames = {
    "return-path"sv,    "delivered-to"sv, "x-original-to"sv, "envelope-to"sv,
    "delivery-date"sv,  "bcc"sv,          "resent-bcc"sv,    "status"sv,
    "content-length"sv, "x-status"sv,     "x-keywords"sv,    "lines"sv,
    "x-account-key"sv,  "x-label"sv};

template <typename Prefixes>
bool HasPrefix(std::string_view name, const Prefixes& prefixes) {
  return name.starts_with("x-") &&
         std::any_of(prefixes.begin(), prefixes.end(),
                     [name](auto prefix) { return name.starts_with(prefix); });
}

size_t LineEnd(std::string_view text, size_t from) {
  return std::min(text.find('\n', from), text.size() - 1) + 1;
}

}  // namespace

HeaderReader::HeaderReader(std::string_view message) {
  const std::string_view line = WithoutByteOrderMark(message);
  size_t start = message.size() - line.size();
  if (line.starts_with("From ") && HeaderName(line).empty()) {
    start = LineEnd(message, start);
  }
  preamble_ = message.substr(0, start);
  rest_ = message.substr(start);
}

std::optional<Header> HeaderReader::Next() {
  const std::string_view name = HeaderName(rest_);
  if (name.empty()) return std::nullopt;
  size_t end = LineEnd(rest_, name.size());
  while (end < rest_.size() && (rest_[end] == ' ' || rest_[end] == '\t')) {
    end = LineEnd(rest_, end);
  }
  const std::string_view raw = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return Header{name, Trim(raw.substr(raw.find(':', name.size()) + 1)), raw};
}

std::optional<Header> HeaderReader::NextPastMalformed() {
  std::optional<Header> header = Next();
  if (!header && !last_standard_) {
    last_standard_ = rest_.size();
    for (std::string_view ahead = rest_;
         !ahead.empty() && !ahead.starts_with('\n') &&
         !ahead.starts_with("\r\n");
         TakeUntil(&ahead, '\n')) {
      if (IsStandardHeader(HeaderName(ahead))) last_standard_ = ahead.size();
    }
  }
  while (!header && rest_.size() > last_standard_) {
    TakeUntil(&rest_, '\n');
    header = Next();
  }
  return header;
}

bool IsStandardHeader(std::string_view name) {
  return std::ranges::any_of(kStandardHeaders, [name](auto standard) {
    return name.size() == standard.size() && EqualsIgnoreCase(name, standard);
  });
}

std::string_view HeaderName(std::string_view line) {
  size_t end = 0;
  while (end < line.size() && line[end] > ' ' && line[end] <= '~' &&
         line[end] != ':') {
    ++end;
  }
  size_t colon = end;
  while (colon < line.size() && (line[colon] == ' ' || line[colon] == '\t')) {
    ++colon;
  }
  return line.substr(0, colon < line.size() && line[colon] == ':' ? end : 0);
}

std::string_view FindHeader(std::string_view message, std::string_view name) {
  HeaderReader reader(message);
  while (const auto header = reader.NextPastMalformed()) {
    if (EqualsIgnoreCase(header->name, name)) return header->value;
  }
  return {};
}

bool IsFilterHeader(std::string_view name) {
  return HasPrefix(name, kFilterPrefixes) ||
         name.find("spam") != std::string_view::npos ||
         name.find("mailscanner") != std::string_view::npos;
}

bool IsDeliveryHeader(std::string_view name) {
  return HasPrefix(name, kDeliveryPrefixes) ||
         std::find(kDeliveryNames.begin(), kDeliveryNames.end(), name) !=
             kDeliveryNames.end();
}

}  // namespace tamis
