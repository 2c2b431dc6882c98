#include "mail/links.h"

#include <libpsl.h>

#include <algorithm>
#include <vector>

#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxHostBytes = 300;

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

}  // namespace

std::string UrlHost(std::string_view text) {
  text = Trim(text);
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (StartsWithIgnoreCase(text, scheme)) {
      return LeadingHost(text.substr(scheme.size()));
    }
  }
  return StartsWithIgnoreCase(text, "www.") ? LeadingHost(text) : std::string();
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
  thread_local std::vector<Known> recent(512);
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
    Add(LeadingHost(text));
  }
}

void Links::AddTo(Fields* fields) const {
  for (const std::string& host : hosts_) {
    fields->AddTag("link", host);
    if (host.find_first_not_of("0123456789.") == std::string::npos) {
      fields->AddTag("link-host", "numeric");
      continue;
    }
    fields->AddTag("link", Domain(host));
    fields->AddTag("link-suffix", host.substr(host.rfind('.') + 1));
  }
}

}  // namespace tamis
