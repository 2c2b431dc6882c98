// Who a message is from, as far as the site's own DKIM and DMARC checks have
// established it.

#ifndef TAMIS_MAIL_AUTHENTICATION_H_
#define TAMIS_MAIL_AUTHENTICATION_H_

#include <string>
#include <string_view>

namespace tamis {

// The address in From, in lower case. It is empty unless the message plainly
// has exactly one, since a verifier and a mail client may each pick another.
std::string SoleAuthor(std::string_view message);

enum class Authentication { kUnknown, kPassed, kFailed };

// What the Authentication-Results headers (RFC 8601) that name `authserv_id`
// say of mail from `domain`. It has passed if one of them has a pass of DMARC
// or DKIM for the domain or a parent of it. A header with a failure, or one
// that is malformed, outweighs all the others, which a sender may have written.
Authentication AuthenticationOf(std::string_view domain,
                                std::string_view message,
                                std::string_view authserv_id);

}  // namespace tamis

#endif  // TAMIS_MAIL_AUTHENTICATION_H_
