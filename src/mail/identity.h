#ifndef TAMIS_MAIL_IDENTITY_H_
#define TAMIS_MAIL_IDENTITY_H_

#include <cstdint>
#include <string_view>

namespace tamis {

// A hash of what the sender wrote: the originator's headers and the body. It is
// the same whatever the line ends, header folding, mbox quoting, blank lines at
// the end and headers added on the way. Part of the stored format.
uint64_t MessageIdentity(std::string_view message);

}  // namespace tamis

#endif  // TAMIS_MAIL_IDENTITY_H_
