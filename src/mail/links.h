#ifndef TAMIS_MAIL_LINKS_H_
#define TAMIS_MAIL_LINKS_H_

#include <string>
#include <string_view>
#include <vector>

#include "text/field.h"

namespace tamis {

// The host that a link to `url` leads to, as the URL Standard finds it but
// without a final dot. Empty if it leads to no web or FTP site.
std::string UrlHost(std::string_view url);

// The same for the web address that `text` starts with, which ends where a
// reader would end it.
std::string HostInText(std::string_view text);

// The lower-case host of the first address in a header's value, or empty.
std::string AddressHost(std::string_view value);

// The end of `host` that its owner registered, by the Public Suffix List.
std::string_view Domain(const std::string& host);

// The hosts that the first links of a message lead to.
class Links {
 public:
  // Whether further links are ignored.
  bool full() const { return hosts_.size() >= kMaxHosts; }

  // Notes a link, unless `host` is empty or known already.
  void Add(std::string host);

  // Notes the links that are written out in plain `text`.
  void AddFromText(std::string_view text);

  void AddTo(Fields* fields) const;

 private:
  static constexpr size_t kMaxHosts = 40;

  std::vector<std::string> hosts_;
};

}  // namespace tamis

#endif  // TAMIS_MAIL_LINKS_H_
