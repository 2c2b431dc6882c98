#ifndef TAMIS_CLASSIFIER_DESCRIBE_H_
#define TAMIS_CLASSIFIER_DESCRIBE_H_

#include "store/state.h"
#include "tamis/result.h"

namespace tamis {

// Everything but the digest, batches and users, in time that does not grow with
// the model.
ModelInfo Summarize(const State& state);

// One for each label that the options name and no lesson has, once there are
// lessons.
std::vector<std::string> WarningsOfUnknownLabels(const ModelInfo& info);

// Fills in the batches, users and disputes.
void ListLessons(const State& state, ModelInfo* info);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_DESCRIBE_H_
