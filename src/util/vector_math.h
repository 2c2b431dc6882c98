#ifndef TAMIS_UTIL_VECTOR_MATH_H_
#define TAMIS_UTIL_VECTOR_MATH_H_

#include <cstddef>
#include <span>

namespace tamis {

// Replaces each x with exp(x), several at a time. REQUIRES: x is at most 700.
void Exponentiate(std::span<double> values);

// The place of the first of the largest values, leaving out the place
// `left_out`. REQUIRES: there is another place.
size_t PlaceOfLargest(std::span<const double> values, size_t left_out);

}  // namespace tamis

#endif  // TAMIS_UTIL_VECTOR_MATH_H_
