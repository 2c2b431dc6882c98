#ifndef TAMIS_CLASSIFIER_CHANGES_H_
#define TAMIS_CLASSIFIER_CHANGES_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "classifier/featurizer.h"
#include "store/store.h"
#include "tamis/classifier.h"

namespace tamis {

// How many of the first changes can be made together: they all learn or all
// forget, and no text or message comes twice, so that its receipts tell of one
// change each.
size_t RunLength(std::span<const Change> changes);

// Makes changes that all learn, or all forget, with one write. Appends a
// receipt for each.
void ApplyTogether(Store* store, std::shared_ptr<const Featurizer> featurizer,
                   std::span<const Change> changes,
                   std::vector<absl::StatusOr<Receipt>>* receipts);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_CHANGES_H_
