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
  struct Known {
    bool lesson = false;
    std::optional<std::string> labels;
  };
  absl::flat_hash_map<uint64_t, Known> by_content;
  absl::flat_hash_map<uint64_t, std::optional<std::string>> by_identity;
  std::vector<uint64_t> texts(documents.size());
  absl::flat_hash_map<uint64_t, bool> by_text;
  Featurizer::Reader reader(featurizer);
  for (size_t i = 0; i < documents.size(); ++i) {
    const absl::StatusOr<Lesson> lesson = maker.Make(
        &reader, featurizer.options(), documents[i], {}, /*number=*/0);
    if (!lesson.ok()) continue;
    found[i].content = lesson->head.content;
    found[i].probe = IsProbe(lesson->head.content);
    by_content[lesson->head.content] = {};
    by_text[texts[i] = TextKey(lesson->head)] = false;
    if (!lesson->observation)
      by_identity[*(identities[i] = lesson->head.document)] = {};
  }
  // Reading every lesson is slow, so it must not hold the lock of the readers.
  TAMIS_RETURN_IF_ERROR(store.Inspect([&](const State& state) {
    for (const Ledger::Entry& entry : state.ledger().entries()) {
      if (entry.gone() || !entry.listed()) continue;
      const Lesson::Head head = Lesson::HeadOf(entry.record);
      if (const auto text = by_text.find(TextKey(head)); text != by_text.end())
        text->second |= entry.counted();
      const auto wanted = by_content.find(head.content);
      if (wanted == by_content.end()) continue;
      wanted->second.lesson =
          !entry.weightless() || wanted->second.labels.has_value();
      if (!entry.counted()) continue;
      wanted->second.labels = state.ledger().LabelsOf(entry);
      if (const auto same = by_identity.find(entry.document);
          same != by_identity.end()) {
        same->second = wanted->second.labels;
      }
    }
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < found.size(); ++i) {
    const Known& known = by_content[found[i].content];
    found[i].lesson = known.lesson;
    found[i].text = known.lesson || by_text[texts[i]];
    found[i].same_id = identities[i] && by_identity[*identities[i]];
    const std::optional<std::string>& labels =
        found[i].same_id ? by_identity[*identities[i]] : known.labels;
    if (labels) found[i].labels = SplitLabels(*labels);
  }
  return found;
}

}  // namespace tamis
