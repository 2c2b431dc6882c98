#ifndef TAMIS_MAIL_HEADER_FEATURES_H_
#define TAMIS_MAIL_HEADER_FEATURES_H_

#include <string>

#include "mail/headers.h"
#include "text/field.h"

namespace tamis {

// Reads all of a message's headers into the header section of `fields`, and
// appends those that describe its MIME structure to `*content_headers`.
void ReadHeaders(HeaderReader* reader, Fields* fields,
                 std::string* content_headers);

}  // namespace tamis

#endif  // TAMIS_MAIL_HEADER_FEATURES_H_
