#include "mail/links.h"

#include <re2/re2.h>

#include <algorithm>

#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxHostBytes = 300;
constexpr int kMaxLinksInText = 40;

// The host that `text` starts with, after any "user@".
std::string LeadingHost(std::string_view text) {
  // Asking for no submatch keeps RE2 on its fastest engine.
  static const RE2 kAuthority(R"([\w.%:@\x80-\xff-]+)", RE2::Latin1);
  re2::StringPiece match;
  if (!kAuthority.Match(text, 0, std::min(text.size(), kMaxHostBytes),
                        RE2::ANCHOR_START, &match, 1)) {
    return {};
  }
  std::string_view host(match.data(), match.size());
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

std::string_view Domain(std::string_view host) {
  const size_t last = host.rfind('.');
  if (last == std::string_view::npos || last == 0) return host;
  size_t cut = host.rfind('.', last - 1);
  if (cut == std::string_view::npos || cut == 0) return host;
  const bool country = host.size() - last == 3;
  if (country && last - cut <= 4) cut = host.rfind('.', cut - 1);
  return host.substr(cut + 1);
}

void AddLink(std::string_view host, Fields* fields) {
  if (host.empty()) return;
  fields->AddTag("link", host);
  if (host.find_first_not_of("0123456789.") == std::string_view::npos) {
    fields->AddTag("link-host", "numeric");
    return;
  }
  fields->AddTag("link", Domain(host));
  fields->AddTag("link-suffix", host.substr(host.rfind('.') + 1));
}

void AddLinksInText(std::string_view text, Fields* fields) {
  for (int links = 0; links < kMaxLinksInText; ++links) {
    const size_t at = text.find("://");
    if (at == std::string_view::npos) return;
    text.remove_prefix(at + 3);
    AddLink(LeadingHost(text), fields);
  }
}

}  // namespace tamis
