#ifndef TAMIS_CLASSIFIER_FLAG_GROUNDS_H_
#define TAMIS_CLASSIFIER_FLAG_GROUNDS_H_

#include <optional>
#include <string>
#include <string_view>

#include "classifier/trust.h"
#include "tamis/classifier.h"

namespace tamis {

// Why a spam filter flags a message, or does not.
struct FlagGrounds {
  // `result` is the document's for `user`, and `model_path` is the
  // classifier's. None unless the model has the labels ham and spam.
  static std::optional<FlagGrounds> Of(const Classifier& classifier,
                                       const Document& document,
                                       std::string_view user,
                                       const Result& result,
                                       const TrustOptions& trust_options,
                                       std::string_view model_path);

  bool flagged = false;
  // The name of a Rule, "not-ready", "reply", "listed" or "correspondent".
  std::string_view rule;
  std::string why;  // A clause.
  // Whether the flag would be otherwise for a user who has taught nothing.
  bool own_lessons = false;
  // Whether trust decided, so that the result tells of the content alone.
  bool trusted = false;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_FLAG_GROUNDS_H_
