#ifndef TAMIS_MODEL_TABLE_H_
#define TAMIS_MODEL_TABLE_H_

#include <memory>

#include "model/learner.h"
#include "tamis/options.h"

namespace tamis {

// Naive Bayes on rows: Gaussian for numeric columns and categorical for the
// others, as scikit-learn's GaussianNB and CategoricalNB compute them.
//
// Every cell is counted both ways, so a column's type follows from the live
// lessons, whatever their order: numeric if at least 95% of it is numbers.
std::unique_ptr<Learner> NewTableLearner(const ModelOptions& options);

}  // namespace tamis

#endif  // TAMIS_MODEL_TABLE_H_
