#ifndef TAMIS_CLASSIFIER_SELECTION_H_
#define TAMIS_CLASSIFIER_SELECTION_H_

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "store/state.h"
#include "tamis/classifier.h"

namespace tamis {

// Fails unless the selector asks for something. An empty name, as an unset
// shell variable gives, would select every lesson without one.
absl::Status CheckSelector(const Selector& selector);

// The uids of the selected lessons. REQUIRES: the log has been verified.
absl::StatusOr<absl::flat_hash_set<uint64_t>> SelectLessons(
    const State& state, const Selector& selector);

// Whether the shared model clearly labels a lesson otherwise.
bool IsDisputed(const State& state, const Ledger::Entry& entry);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_SELECTION_H_
