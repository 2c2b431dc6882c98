#ifndef TAMIS_CLASSIFIER_LESSON_MAKER_H_
#define TAMIS_CLASSIFIER_LESSON_MAKER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

  // The labels that an example is to be learned with, as in Lesson but not yet
  // in their final spelling or order, and its weight. With a weight of 0, it is
  // to be left out. The labels may refer to `*buffer`.
  struct Labelling {
    std::string_view labels;
    uint64_t weight = 0;
  };
  static absl::StatusOr<Labelling> LabellingOf(const Example& example,
                                               const ModelOptions& options,
                                               std::string* buffer);

  // `number` tells apart the lessons of one maker. The lesson refers to the
  // labels, to this maker and to the reader. Without a labelling, it serves
  // only to find the document.
  absl::StatusOr<Lesson> Make(Featurizer::Reader* reader,
                              const ModelOptions& options,
                              const Document& document,
                              const Labelling& labelling,
                              uint64_t number) const;

  // Whether an example would become a lesson of an empty model.
  bool IsLearnable(const Featurizer& featurizer, const Example& example) const;

  const LessonOptions& options() const { return options_; }

 private:
  LessonOptions options_;
  std::string mail_user_;  // The user's name in its one spelling.
  int64_t time_;
  uint64_t first_uid_;
};

// Fails unless the model can take unlabelled texts and a starter's lessons.
absl::Status CheckAssisted(const ModelOptions& options);

// Whether `name` is the lesson's id or its Message-ID.
bool HasName(const Lesson& lesson, std::string_view name);

// The first is the same for lessons of one content. The second is what the
// first would be without the cells beside a text.
uint64_t ContentKey(const Lesson::Head& head);
uint64_t TextKey(const Lesson::Head& head);

// Whether it is a text with nothing in it.
bool IsBlank(const Lesson& lesson, const ModelOptions& options);

// The labels of a lesson, without the empty one that stands for none.
std::vector<std::string> SplitLabels(std::string_view labels);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_LESSON_MAKER_H_
