#include "mail/links.h"

#include <arpa/inet.h>
#include <libpsl.h>
#include <unicode/bytestream.h>
#include <unicode/idna.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <vector>

#include "util/hash.h"
#include "util/percent.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxHostBytes = 300;
constexpr size_t kMaxEncodedHostBytes = 1000;

bool IsInAuthority(char c) {
  return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
         (c & 0x80) != 0 || c == '.' || c == '-' || c == '_' || c == '%' ||
         c == ':' || c == '@';
}

// The host that `text` starts with, after any "user@".
std::string LeadingHost(std::string_view text) {
  text = text.substr(0, kMaxHostBytes);
  std::string_view host(text.begin(),
                        std::ranges::find_if_not(text, IsInAuthority));
  host.remove_prefix(host.rfind('@') + 1);
  host = host.substr(0, host.find(':'));
  while (host.ends_with('.')) host.remove_suffix(1);
  return IsUtf8(host) ? Lower(host) : std::string();
}

bool IsSlash(char c) { return c == '/' || c == '\\'; }
bool IsSpaceOrControl(char c) { return static_cast<unsigned char>(c) <= ' '; }

bool IsForbiddenInDomain(char c) {
  return !absl::ascii_isalnum(static_cast<unsigned char>(c)) &&
         std::string_view(".-_!\"$&'()*+,;=`{}~").find(c) ==
             std::string_view::npos;
}

// "Domain to ASCII". Characters that IDNA rejects stay outside ASCII.
std::string AsciiDomain(std::string_view domain) {
  if (IsAscii(domain)) return Lower(domain);
  UErrorCode error = U_ZERO_ERROR;
  static const icu::IDNA* const kIdna =
      icu::IDNA::createUTS46Instance(UIDNA_NONTRANSITIONAL_TO_ASCII, error);
  std::string ascii;
  icu::StringByteSink<std::string> sink(&ascii);
  icu::IDNAInfo info;
  kIdna->nameToASCII_UTF8({domain.data(), static_cast<int32_t>(domain.size())},
                          sink, info, error);
  return ascii;
}

std::string Ipv6Host(const std::string& text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> usual{};
  if (inet_pton(AF_INET6, text.c_str(), &address) != 1) return {};
  inet_ntop(AF_INET6, &address, usual.data(), usual.size());
  return "[" + std::string(usual.data()) + "]";
}

// The "host parser", for a host that a port may follow.
std::string ParseHost(std::string_view text) {
  text = text.substr(0, kMaxEncodedHostBytes);
  if (text.starts_with('[')) {
    return Ipv6Host(std::string(TakeUntil(&text, ']').substr(1)));
  }
  std::string host = AsciiDomain(PercentDecode(TakeUntil(&text, ':')));
  if (std::ranges::any_of(host, IsForbiddenInDomain)) return {};
  host.resize(std::min(host.find_last_not_of('.') + 1, kMaxHostBytes));
  // An address may be one to four numbers, in decimal, octal or hexadecimal.
  in_addr address{};
  if (!absl::ascii_isdigit(host[0]) || inet_aton(host.c_str(), &address) == 0) {
    return host;
  }
  std::array<char, INET_ADDRSTRLEN> usual{};
  return inet_ntop(AF_INET, &address, usual.data(), usual.size());
}

// The host and port of a URL, from what follows the slashes after its scheme.
template <typename Ends>
std::string_view HostAndPort(std::string_view rest, Ends also_ends) {
  const std::string_view authority(
      rest.begin(), std::ranges::find_if(rest, [also_ends](char c) {
        return IsSlash(c) || c == '?' || c == '#' || also_ends(c);
      }));
  return authority.substr(authority.rfind('@') + 1);
}

// In running text, punctuation that follows a host is no part of it.
std::string WrittenHost(std::string_view rest) {
  const std::string_view host = HostAndPort(rest, [](char c) {
    return IsSpaceOrControl(c) || c == '<' || c == '>' || c == '"';
  });
  if (host.starts_with('[')) return ParseHost(host);
  const auto* const bytes = reinterpret_cast<const uint8_t*>(host.data());
  size_t end = 0;
  for (size_t next = 0; next < host.size(); end = next) {
    UChar32 c = 0;
    U8_NEXT(bytes, next, host.size(), c);
    if (c < 0x80 ? !IsInAuthority(host[end])
                 : (U_GET_GC_MASK(c) & (U_GC_P_MASK | U_GC_Z_MASK)) != 0) {
      break;
    }
  }
  return ParseHost(host.substr(0, end));
}

}  // namespace

std::string UrlHost(std::string_view url) {
  while (!url.empty() && IsSpaceOrControl(url.front())) url.remove_prefix(1);
  while (!url.empty() && IsSpaceOrControl(url.back())) url.remove_suffix(1);
  std::string joined;
  if (url.find('\t') != std::string_view::npos ||
      url.find('\n') != std::string_view::npos ||
      url.find('\r') != std::string_view::npos) {
    joined = url;
    std::erase_if(joined,
                  [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
    url = joined;
  }
  // Webmail gives its own scheme to a URL that starts with two slashes.
  if (url.size() < 2 || !IsSlash(url[0]) || !IsSlash(url[1])) {
    if (StartsWithIgnoreCase(url, "www.")) return WrittenHost(url);
    const std::string_view scheme = TakeUntil(&url, ':');
    if (!EqualsIgnoreCase(scheme, "http") &&
        !EqualsIgnoreCase(scheme, "https") &&
        !EqualsIgnoreCase(scheme, "ftp")) {
      return {};
    }
  }
  while (!url.empty() && IsSlash(url.front())) url.remove_prefix(1);
  return ParseHost(HostAndPort(url, [](char) { return false; }));
}

std::string HostInText(std::string_view text) {
  text = Trim(text);
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (StartsWithIgnoreCase(text, scheme)) {
      return WrittenHost(text.substr(scheme.size()));
    }
  }
  return StartsWithIgnoreCase(text, "www.") ? WrittenHost(text) : std::string();
}

std::string AddressHost(std::string_view value) {
  // A display name may hold a decoy address; the real one is in brackets.
  const size_t bracket = value.rfind('<');
  const size_t at =
      value.find('@', bracket == std::string_view::npos ? 0 : bracket);
  return at == std::string_view::npos ? std::string()
                                      : LeadingHost(value.substr(at + 1));
}

std::string_view Domain(const std::string& host) {
  // A look-up is slow, and mail keeps naming the same hosts.
  struct Known {
    uint64_t host = 0;  // A hash.
    size_t start = 0;   // Of its domain.
  };
  thread_local std::vector<Known> recent(4096);
  const uint64_t hash = Hash(host);
  Known& known = recent[hash % recent.size()];
  if (known.host != hash) {
    // The built-in list reads no file, and changes only with the library.
    const char* domain = psl_registrable_domain(psl_builtin(), host.c_str());
    known = {hash, domain == nullptr
                       ? 0
                       : static_cast<size_t>(domain - host.c_str())};
  }
  const std::string_view whole = host;
  return whole.substr(std::min(known.start, whole.size()));
}

void Links::Add(std::string host) {
  if (host.empty() || full() || std::ranges::count(hosts_, host) > 0) return;
  hosts_.push_back(std::move(host));
}

void Links::AddFromText(std::string_view text) {
  while (!full()) {
    const size_t at = text.find("://");
    if (at == std::string_view::npos) return;
    text.remove_prefix(at + 3);
    Add(WrittenHost(text));
  }
}

void Links::AddTo(Fields* fields) const {
  for (const std::string& host : hosts_) {
    fields->AddTag("link", host);
    if (host.starts_with('[') ||
        host.find_first_not_of("0123456789.") == std::string::npos) {
      fields->AddTag("link-host", "numeric");
      continue;
    }
    fields->AddTag("link", Domain(host));
    fields->AddTag("link-suffix", host.substr(host.rfind('.') + 1));
  }
}

}  // namespace tamis
