#ifndef TAMIS_CLASSIFIER_LESSON_MAKER_H_
#define TAMIS_CLASSIFIER_LESSON_MAKER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "classifier/featurizer.h"
#include "store/lesson.h"
#include "tamis/batch.h"

namespace tamis {

// Makes lessons of documents that were given together. Thread-safe.
class LessonMaker {
 public:
  explicit LessonMaker(LessonOptions options);

  // Whether the batch and user are usable names.
  absl::Status Check() const;

  // `number` tells apart the lessons of one maker. The lesson refers to
  // `label`, to this maker and to the featurizer's buffers. Without a label, it
  // serves only to forget the document.
  absl::StatusOr<Lesson> Make(const Featurizer& featurizer,
                              const Document& document, std::string_view label,
                              uint64_t number) const;

  const LessonOptions& options() const { return options_; }

 private:
  LessonOptions options_;
  int64_t time_;
  uint64_t first_uid_;
};

// Whether `name` is the lesson's id or its Message-ID.
bool HasName(const Lesson& lesson, std::string_view name);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_LESSON_MAKER_H_
