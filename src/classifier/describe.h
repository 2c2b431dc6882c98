#ifndef TAMIS_CLASSIFIER_DESCRIBE_H_
#define TAMIS_CLASSIFIER_DESCRIBE_H_

#include "store/state.h"
#include "tamis/result.h"

namespace tamis {

// Everything but the digest and batches, in time that does not grow with the
// model.
ModelInfo Summarize(const State& state);

std::vector<BatchInfo> ListBatches(const Ledger& ledger);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_DESCRIBE_H_
