#ifndef TAMIS_CLASSIFIER_RECOGNIZE_H_
#define TAMIS_CLASSIFIER_RECOGNIZE_H_

#include <span>
#include <string_view>
#include <vector>

#include "classifier/featurizer.h"
#include "store/store.h"
#include "tamis/document.h"
#include "tamis/result.h"

namespace tamis {

// As Classifier::Recognize().
absl::StatusOr<std::vector<Recognition>> RecognizeDocuments(
    const Store& store, const Featurizer& featurizer,
    std::span<const Document> documents, std::string_view user);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_RECOGNIZE_H_
