#include "classifier/recognize.h"

#include "absl/container/flat_hash_map.h"
#include "classifier/lesson_maker.h"
#include "model/probes.h"

namespace tamis {

absl::StatusOr<std::vector<Recognition>> RecognizeDocuments(
    const Store& store, const Featurizer& featurizer,
    std::span<const Document> documents, std::string_view user) {
  const LessonMaker maker({.user = std::string(user)});
  std::vector<Recognition> found(documents.size());
  absl::flat_hash_map<uint64_t, bool> is_lesson;  // By content.
  for (size_t i = 0; i < documents.size(); ++i) {
    const absl::StatusOr<Lesson> lesson =
        maker.Make(featurizer, documents[i], /*label=*/{}, /*number=*/0);
    if (!lesson.ok()) continue;
    found[i].content = lesson->head.content;
    is_lesson[lesson->head.content] = false;
    found[i].probe = IsProbe(lesson->head.content);
  }
  const Store::View view = store.Read();
  if (view.state == nullptr) return view.failure;
  for (const Ledger::Entry& entry : view.state->ledger().entries()) {
    if (entry.gone()) continue;
    const auto wanted = is_lesson.find(Lesson::HeadOf(entry.record).content);
    if (wanted != is_lesson.end()) wanted->second = true;
  }
  for (Recognition& one : found) one.lesson = is_lesson[one.content];
  return found;
}

}  // namespace tamis
