#ifndef TAMIS_MAIL_HEADER_FEATURES_H_
#define TAMIS_MAIL_HEADER_FEATURES_H_

#include <string_view>

#include "text/field.h"

namespace tamis {

// Reads a message's headers into the header section of `fields`.
// Raw bytes in them that are not UTF-8 are taken to be in `charset`.
void ReadHeaders(std::string_view message, std::string_view charset,
                 Fields* fields);

}  // namespace tamis

#endif  // TAMIS_MAIL_HEADER_FEATURES_H_
