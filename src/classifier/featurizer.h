#ifndef TAMIS_CLASSIFIER_FEATURIZER_H_
#define TAMIS_CLASSIFIER_FEATURIZER_H_

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "model/recipe.h"
#include "model/sample.h"
#include "tamis/document.h"
#include "tamis/options.h"
#include "text/vectorizer.h"

namespace re2 {
class RE2;
}

namespace tamis {

// Turns documents into features as a model's options say. Thread-safe.
class Featurizer {
 public:
  struct Named {
    Features features;
    std::span<const std::string> names;  // One for each key.
  };

  // Borrows buffers to read documents with, of which the process keeps about
  // one set for each core. A result is valid until the reader's next call, or
  // its end. Not thread-safe.
  class Reader {
   public:
    // `featurizer` must outlive the reader.
    explicit Reader(const Featurizer& featurizer);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // The features name `user` if that matters to the model.
    absl::StatusOr<Features> Extract(const Document& document,
                                     std::string_view user = {});

    // Much slower. With kFeatures, repeats are counted whatever the kind.
    absl::StatusOr<Named> ExtractNamed(const Document& document,
                                       Vectorizer::Names names,
                                       std::string_view user = {});

    // How many ways there are to read the last document, if it is a message on
    // which mail clients differ. Otherwise 0.
    size_t readings() const { return readings_; }
    // Its features in one of those.
    Named ExtractReading(size_t reading, Vectorizer::Names names);

    // The cells beside the last text, as a row.
    std::string_view cells() const;

   private:
    struct Buffers;

    absl::Status AddCells(const Document& document);
    Vectorizer::Options How(Vectorizer::Names names) const;

    const Featurizer& featurizer_;
    std::unique_ptr<Buffers> buffers_;
    Features last_;
    size_t readings_ = 0;
  };

  // Fails if a pattern is not a valid expression.
  static absl::StatusOr<std::shared_ptr<const Featurizer>> Make(
      const ModelOptions& options);

  ~Featurizer();

  const ModelOptions& options() const { return options_; }

  // The options, with an undecided profile settled by a first lesson.
  ModelOptions OptionsFor(const Document& first) const;

 private:
  explicit Featurizer(ModelOptions options);

  const ModelOptions options_;
  const Recipe& recipe_;
  std::vector<std::pair<std::string, std::unique_ptr<re2::RE2>>> patterns_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_FEATURIZER_H_
