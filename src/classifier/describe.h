#ifndef TAMIS_CLASSIFIER_DESCRIBE_H_
#define TAMIS_CLASSIFIER_DESCRIBE_H_

#include "store/state.h"
#include "tamis/result.h"

namespace tamis {

// Everything but the digest, batches and users, in time that does not grow with
// the model.
ModelInfo Summarize(const State& state);

// Those of `info.warnings` that tell of a label that seems misspelled, in the
// options or in the lessons.
std::vector<std::string> WarningsOfLabels(const ModelInfo& info);

// Fills in the batches, users and disputes.
void ListLessons(const State& state, ModelInfo* info);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_DESCRIBE_H_
