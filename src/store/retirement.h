#ifndef TAMIS_STORE_RETIREMENT_H_
#define TAMIS_STORE_RETIREMENT_H_

#include <cstdint>
#include <vector>

#include "store/ledger.h"

namespace tamis {

// The current entries among the shared or the personal lessons, in the order
// in which their documents should retire; only the first `count` of them.
//
// Shared lessons retire so that the labels keep the proportions in which they
// were taught, except that a rare label keeps enough to be found. Guesses and
// lessons of weight 0 go before all others. Within a label, a routine job's
// lessons go first, then a starter's, and then the oldest. Personal lessons
// retire from the user who has the most bytes.
std::vector<uint32_t> RetirementOrder(const Ledger& ledger, bool personal,
                                      size_t count = SIZE_MAX);

}  // namespace tamis

#endif  // TAMIS_STORE_RETIREMENT_H_
