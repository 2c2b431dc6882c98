#ifndef TAMIS_CLASSIFIER_BULK_H_
#define TAMIS_CLASSIFIER_BULK_H_

#include <memory>

#include "absl/status/statusor.h"
#include "classifier/featurizer.h"
#include "store/store.h"
#include "tamis/batch.h"

namespace tamis {

// A Batch for `store`. If `featurizer` is a failure, so is all that it does.
std::unique_ptr<Batch> NewBulkBatch(
    Store* store, absl::StatusOr<std::shared_ptr<const Featurizer>> featurizer,
    const LessonOptions& options);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_BULK_H_
