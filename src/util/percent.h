#ifndef TAMIS_UTIL_PERCENT_H_
#define TAMIS_UTIL_PERCENT_H_

#include <string>
#include <string_view>

namespace tamis {

// A part of a URL, with each %XX as its byte. Any other '%' stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_UTIL_PERCENT_H_
