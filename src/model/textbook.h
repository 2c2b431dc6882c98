#ifndef TAMIS_MODEL_TEXTBOOK_H_
#define TAMIS_MODEL_TEXTBOOK_H_

#include <memory>

#include "model/label_book.h"
#include "model/learner.h"
#include "tamis/options.h"

namespace tamis {

// Multinomial, Bernoulli or complement Naive Bayes, as scikit-learn computes
// them. Smoothing runs over the features seen, and unseen ones are skipped.
std::unique_ptr<Learner> NewTextbookLearner(const ModelOptions& options,
                                            const LabelBook* labels);

}  // namespace tamis

#endif  // TAMIS_MODEL_TEXTBOOK_H_
