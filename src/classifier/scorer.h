#ifndef TAMIS_CLASSIFIER_SCORER_H_
#define TAMIS_CLASSIFIER_SCORER_H_

#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "classifier/featurizer.h"
#include "store/store.h"

namespace tamis {

// The one way from a document to its verdict. Features are extracted without
// the store's lock, and scored under it. Thread-safe.
class Scorer {
 public:
  // `store` must outlive the scorer.
  explicit Scorer(const Store* store) : store_(*store) {}

  // For the model's options as they are now.
  absl::StatusOr<std::shared_ptr<const Featurizer>> featurizer() const;

  // These two are as in Classifier.
  void Score(std::span<const Document> documents, std::string_view user,
             std::span<Result> results, std::span<absl::Status> statuses) const;
  absl::StatusOr<Explanation> Explain(const Document& document,
                                      std::string_view user) const;

 private:
  struct Known {
    uint64_t options_hash = 0;
    std::shared_ptr<const Featurizer> featurizer;
  };

  absl::StatusOr<const Known*> Current() const;

  template <typename Extract, typename Use>
  absl::Status WithModel(Extract extract, Use use) const;

  const Store& store_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_SCORER_H_
