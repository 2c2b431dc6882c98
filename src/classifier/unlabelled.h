// Stores unlabelled texts. The replay that follows guesses their labels: see
// model/assistant.h.

#ifndef TAMIS_CLASSIFIER_UNLABELLED_H_
#define TAMIS_CLASSIFIER_UNLABELLED_H_

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "store/store.h"
#include "tamis/batch.h"

namespace tamis {

// Fails unless the model can guess labels.
absl::Status CheckTakesUnlabelled(const Store& store);

// Puts `texts`, which a LessonMaker has made for `options`, in the place of the
// unlabelled texts of `batch`.
absl::StatusOr<Report> LearnUnlabelled(Store* store,
                                       const ModelOptions& options,
                                       std::string_view batch,
                                       std::span<const Record> texts,
                                       const Batch::CommitOptions& commit);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_UNLABELLED_H_
