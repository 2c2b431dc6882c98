// Who a message is from, as far as the site's own SPF, DKIM and DMARC checks
// have established it.

#ifndef TAMIS_MAIL_AUTHENTICATION_H_
#define TAMIS_MAIL_AUTHENTICATION_H_

#include <string>
#include <string_view>

namespace tamis {

// The address in From, in lower case. It is empty unless the message plainly
// has exactly one, since a verifier and a mail client may each pick another.
std::string SoleAuthor(std::string_view message);

// Whether the first Authentication-Results header (RFC 8601) that names
// `authserv_id` has a pass of DMARC or DKIM for `domain` or a parent of it.
// Verifiers put theirs above any that a sender has written.
bool IsVouchedFor(std::string_view domain, std::string_view message,
                  std::string_view authserv_id);

}  // namespace tamis

#endif  // TAMIS_MAIL_AUTHENTICATION_H_
