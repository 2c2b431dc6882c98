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

// Makes changes that all learn, or all forget, with one write. Appends a
// receipt for each.
void ApplyTogether(Store* store, std::shared_ptr<const Featurizer> featurizer,
                   std::span<const Change> changes,
                   std::vector<absl::StatusOr<Receipt>>* receipts);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_CHANGES_H_
