#ifndef TAMIS_MAIL_IDENTITY_H_
#define TAMIS_MAIL_IDENTITY_H_

#include <cstdint>
#include <string_view>

namespace tamis {

// Only this much of a body counts, so that a message which was cut at a size
// limit is the same wherever the cut fell.
inline constexpr size_t kMaxIdentityBytes = size_t{32} << 20;

// A hash of what the sender wrote: the originator's headers and the body. It is
// the same whatever the line ends, header folding, mbox quoting, blank lines at
// the end and headers added on the way. Part of the stored format.
uint64_t MessageIdentity(std::string_view message);

}  // namespace tamis

#endif  // TAMIS_MAIL_IDENTITY_H_
