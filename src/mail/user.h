#ifndef TAMIS_MAIL_USER_H_
#define TAMIS_MAIL_USER_H_

#include <string>
#include <string_view>

namespace tamis {

// A user of a mail server. Mail is scanned under a recipient's address and
// taught under a login, so one person goes by several spellings.
struct MailUser {
  // Drops case, angle brackets and any "+tag".
  static MailUser Of(std::string_view name);

  std::string Name() const {
    return domain.empty() ? local : local + "@" + domain;
  }

  // A name without a domain is that person at any domain.
  bool Matches(const MailUser& other) const {
    return local == other.local &&
           (domain.empty() || other.domain.empty() || domain == other.domain);
  }

  std::string local, domain;
};

// spamc always names a user, and by default the one who runs it.
inline bool IsPostmaster(std::string_view user) {
  return user.empty() || user == "root";
}

}  // namespace tamis

#endif  // TAMIS_MAIL_USER_H_
