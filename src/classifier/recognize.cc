#include "classifier/recognize.h"

#include "absl/container/flat_hash_map.h"
#include "classifier/lesson_maker.h"
#include "model/probes.h"
#include "util/status.h"

namespace tamis {

absl::StatusOr<std::vector<Recognition>> RecognizeDocuments(
    const Store& store, const Featurizer& featurizer,
    std::span<const Document> documents, std::string_view user) {
  const LessonMaker maker({.user = std::string(user)});
  std::vector<Recognition> found(documents.size());
  // The documents without an id have none here.
  std::vector<std::optional<uint64_t>> identities(documents.size());
  absl::flat_hash_map<uint64_t, bool> is_lesson;  // By content.
  absl::flat_hash_map<uint64_t, std::optional<std::string>>
      labels;  // By identity.
  Featurizer::Reader reader(featurizer);
  for (size_t i = 0; i < documents.size(); ++i) {
    const absl::StatusOr<Lesson> lesson = maker.Make(
        &reader, featurizer.options(), documents[i], {}, /*number=*/0);
    if (!lesson.ok()) continue;
    found[i].content = lesson->head.content;
    found[i].probe = IsProbe(lesson->head.content);
    is_lesson[lesson->head.content] = false;
    if (!lesson->observation)
      labels[*(identities[i] = lesson->head.document)] = {};
  }
  // Reading every lesson is slow, so it must not hold the lock of the readers.
  TAMIS_RETURN_IF_ERROR(store.Inspect([&](const State& state) {
    for (const Ledger::Entry& entry : state.ledger().entries()) {
      if (entry.gone() || !entry.listed()) continue;
      const auto wanted = is_lesson.find(Lesson::HeadOf(entry.record).content);
      if (wanted == is_lesson.end()) continue;
      wanted->second = true;
      if (const auto same = labels.find(entry.document);
          entry.counted() && same != labels.end()) {
        same->second = state.ledger().LabelsOf(entry);
      }
    }
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < found.size(); ++i) {
    found[i].lesson = is_lesson[found[i].content];
    if (!identities[i]) continue;
    if (const auto& its = labels[*identities[i]])
      found[i].labels = SplitLabels(*its);
  }
  return found;
}

}  // namespace tamis
