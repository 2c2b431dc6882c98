#ifndef TAMIS_CLASSIFIER_FEATURIZER_H_
#define TAMIS_CLASSIFIER_FEATURIZER_H_

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "model/sample.h"
#include "tamis/document.h"
#include "tamis/options.h"
#include "text/vectorizer.h"

namespace re2 {
class RE2;
}

namespace tamis {

// Turns documents into features as a model's options say. Thread-safe: results
// lie in buffers of the calling thread, until its next call on any Featurizer.
class Featurizer {
 public:
  struct Named {
    Features features;
    std::span<const std::string> names;  // One for each key.
  };

  // Fails if a pattern is not a valid expression.
  static absl::StatusOr<std::shared_ptr<const Featurizer>> Make(
      const ModelOptions& options);

  ~Featurizer();

  // Frees this thread's buffers if they have served a document of over
  // `kept_bytes`. That ends the life of its last features.
  static void FreeBuffers(size_t kept_bytes);

  const ModelOptions& options() const { return options_; }

  // The options, with an undecided profile settled by a first lesson.
  ModelOptions OptionsFor(const Document& first) const;

  absl::StatusOr<Features> Extract(const Document& document) const;

  // Much slower. With kFeatures, repeats are counted whatever the model's kind.
  absl::StatusOr<Named> ExtractNamed(const Document& document,
                                     Vectorizer::Names names) const;

 private:
  explicit Featurizer(ModelOptions options);

  const ModelOptions options_;
  const Vectorizer::Lengths lengths_;
  std::vector<std::pair<std::string, std::unique_ptr<re2::RE2>>> patterns_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_FEATURIZER_H_
