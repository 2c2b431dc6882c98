#include "classifier/lesson_maker.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "classifier/labels.h"
#include "mail/headers.h"
#include "mail/identity.h"
#include "store/state.h"
#include "util/hash.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

uint64_t NameHash(std::string_view name) {
  name = Trim(name);
  if (name.starts_with('<') && name.ends_with('>')) {
    name = name.substr(1, name.size() - 2);
  }
  return name.empty() ? 0 : Hash(name);
}

// Line ends and surrounding spaces do not make another text.
uint64_t TextIdentity(std::string_view text) {
  text = Trim(text);
  if (text.find('\r') == std::string_view::npos) return Hash(text);
  std::string plain(text);
  std::erase(plain, '\r');
  return Hash(plain);
}

// Every other lesson would retire to make room for such a one, in vain.
absl::Status CheckFits(const Features& features, const ModelOptions& options) {
  const SparseVector& vector = features.vector;
  const bool memory =
      State::MemoryBytesOfLesson(vector.keys.size()) > options.max_memory;
  const size_t bytes = Record::BytesFor(
      sizeof(Lesson::Head) + vector.keys.size_bytes() +
      vector.counts.size_bytes() + vector.repeats.size_bytes() +
      features.row.size() + 3 * kMaxNameBytes);
  if (!memory && bytes <= options.max_disk) return absl::OkStatus();
  const char* const limit = memory ? "max-memory" : "max-disk";
  return WithRemedy(
      limit, OverLimit("the document alone is more than the model's {} allows",
                       limit));
}

}  // namespace

LessonMaker::LessonMaker(LessonOptions options)
    : options_(std::move(options)),
      time_(absl::ToUnixMicros(absl::Now())),
      first_uid_(RandomId()) {
  if (options_.batch.empty()) {
    options_.batch = absl::FormatTime("%Y-%m-%d", absl::FromUnixMicros(time_),
                                      absl::UTCTimeZone());
  }
}

absl::Status LessonMaker::Check() const {
  TAMIS_RETURN_IF_ERROR(CheckName("batch", options_.batch));
  return CheckName("user", options_.user);
}

absl::StatusOr<Lesson> LessonMaker::Make(const Featurizer& featurizer,
                                         const Document& document,
                                         std::string_view label,
                                         uint64_t number) const {
  Lesson lesson{.label = label, .batch = options_.batch, .user = options_.user};
  TAMIS_ASSIGN_OR_RETURN(lesson.features, featurizer.Extract(document));
  if (!label.empty()) {
    TAMIS_RETURN_IF_ERROR(CheckFits(lesson.features, featurizer.options()));
  }
  Lesson::Head& head = lesson.head;
  head.uid = first_uid_ + number;
  head.time = time_;
  head.names[0] = NameHash(document.id);
  if (options_.automatic) head.flags |= Lesson::kAutomatic;

  const bool mail = document.type == Document::Type::kMail;
  if (mail) {
    head.content =
        MessageIdentity(document.content.substr(0, kMaxDocumentBytes));
    head.names[1] = NameHash(FindHeader(document.content, "message-id"));
  } else if (document.type == Document::Type::kText) {
    head.content = TextIdentity(document.content);
  } else {
    head.content = Hash(lesson.features.row);
  }
  if (featurizer.options().per_user && !options_.user.empty()) {
    head.flags |= Lesson::kPersonal;
    head.content = Mix(head.content, Hash(options_.user));
  }

  if (mail) {
    head.document = head.content;
  } else if (head.names[0] != 0) {
    head.document = Mix(head.content, head.names[0]);
  } else {
    head.flags |= Lesson::kObservation;
    head.document = Mix(head.content, head.uid);
  }
  return lesson;
}

bool HasName(const Lesson& lesson, std::string_view name) {
  const uint64_t hash = NameHash(name);
  return hash != 0 &&
         (lesson.head.names[0] == hash || lesson.head.names[1] == hash);
}

}  // namespace tamis
