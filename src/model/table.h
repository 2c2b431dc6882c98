#ifndef TAMIS_MODEL_TABLE_H_
#define TAMIS_MODEL_TABLE_H_

#include <memory>

#include "model/label_book.h"
#include "model/learner.h"
#include "tamis/options.h"

namespace tamis {

// Naive Bayes on rows: Gaussian for numeric columns and categorical for the
// others, as scikit-learn's GaussianNB and CategoricalNB compute them, except
// that variances are smoothed relative to their own column.
//
// A column's type follows from the lessons, whatever their order: numeric if at
// least 95% of it is numbers.
std::unique_ptr<Learner> NewTableLearner(const ModelOptions& options,
                                         const LabelBook* labels);

}  // namespace tamis

#endif  // TAMIS_MODEL_TABLE_H_
