#ifndef TAMIS_UTIL_EXPONENTIATE_H_
#define TAMIS_UTIL_EXPONENTIATE_H_

#include <span>

namespace tamis {

// Replaces each x with exp(x), several at a time. REQUIRES: x is at most 700.
void Exponentiate(std::span<double> values);

}  // namespace tamis

#endif  // TAMIS_UTIL_EXPONENTIATE_H_
