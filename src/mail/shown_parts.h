// Which parts of a message a mail client shows when it is opened.

#ifndef TAMIS_MAIL_SHOWN_PARTS_H_
#define TAMIS_MAIL_SHOWN_PARTS_H_

#include <span>
#include <vector>

#include "mail/mime.h"

namespace tamis {

// Whether the part is text or a message, and not a file of another type.
bool HasText(const MimePart& part);

// Whether the part says that it has to be opened by itself.
bool IsAttachment(const MimePart& part);

// Says for each of `parts`, which are as MimeReader lists them, whether it is
// shown. Attachments are not, nor the alternatives that a client passes over,
// nor text among the resources of a page.
std::vector<bool> ShownParts(std::span<const MimePart> parts);

}  // namespace tamis

#endif  // TAMIS_MAIL_SHOWN_PARTS_H_
