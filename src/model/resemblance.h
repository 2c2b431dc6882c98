#ifndef TAMIS_MODEL_RESEMBLANCE_H_
#define TAMIS_MODEL_RESEMBLANCE_H_

#include <algorithm>
#include <cstddef>

#include "model/recipe.h"

namespace tamis {

// Sums of the rarities of one section's features.
struct Rarities {
  double all = 0;
  double familiar = 0;  // Of those that a lesson has had.
  double flagged = 0;   // Of those that a lesson of the flagged label has had.
};

// How much a document is like the lessons of the flagged label. It is 1 if they
// have had all of its features, and 0 or less if they have had none.
class Resemblance {
 public:
  // `policy` must outlive it.
  explicit Resemblance(const FlagPolicy* policy) : policy_(*policy) {}

  // Adds a section of `size` features. REQUIRES: it has some.
  void Add(size_t size, const Rarities& rarities) {
    const double against =
        policy_.ham_feature_cost * (rarities.familiar - rarities.flagged);
    const double weight =
        std::min(static_cast<double>(size), policy_.telling_size);
    sum_ += weight * (rarities.flagged - against) / rarities.all;
    weight_ += weight;
  }

  double value() const { return sum_ / std::max(weight_, 1.0); }

 private:
  const FlagPolicy& policy_;
  double sum_ = 0, weight_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_RESEMBLANCE_H_
