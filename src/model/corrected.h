#ifndef TAMIS_MODEL_CORRECTED_H_
#define TAMIS_MODEL_CORRECTED_H_

#include <memory>

#include "model/learner.h"
#include "tamis/options.h"

namespace tamis {

// The default kind: multinomial Naive Bayes on distinct features, plus weights
// that learn from its mistakes. docs/models.md has the formulas.
std::unique_ptr<Learner> NewCorrectedLearner(const ModelOptions& options);

}  // namespace tamis

#endif  // TAMIS_MODEL_CORRECTED_H_
