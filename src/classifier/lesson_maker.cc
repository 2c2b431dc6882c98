#include "classifier/lesson_maker.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "classifier/labels.h"
#include "mail/headers.h"
#include "mail/identity.h"
#include "mail/user.h"
#include "model/assistant.h"
#include "store/budget.h"
#include "tamis/settings.h"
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

Origin OriginOf(const LessonOptions& options) {
  if (options.unlabelled) return Origin::kGuess;
  if (options.starter) return Origin::kStarter;
  return options.automatic ? Origin::kJob : Origin::kPerson;
}

}  // namespace

absl::Status CheckAssisted(const ModelOptions& options) {
  if (Assistant::Suits(options)) return absl::OkStatus();
  return BadUsage(
      "unlabelled texts and starters are for text models of the default kind, "
      "with one label to a text, and this model is {}",
      options.multi_label                ? "multi-label"
      : options.kind != Kind::kCorrected ? "of another kind"
                                         : "for mail");
}

LessonMaker::LessonMaker(LessonOptions options)
    : options_(std::move(options)),
      mail_user_(options_.user.empty() ? ""
                                       : MailUser::Of(options_.user).Name()),
      time_(absl::ToUnixMicros(absl::Now())),
      first_uid_(RandomId()) {
  if (options_.batch.empty() && options_.unlabelled) {
    options_.batch = "unlabelled";
  } else if (options_.batch.empty()) {
    options_.batch = absl::FormatTime("%Y-%m-%d", absl::FromUnixMicros(time_),
                                      absl::UTCTimeZone());
  }
}

absl::Status LessonMaker::Check() const {
  if ((options_.unlabelled || options_.starter) &&
      (!options_.user.empty() || options_.automatic || options_.corrects)) {
    return BadUsage(
        "unlabelled texts and a starter's lessons have no user, are not "
        "automatic, and correct nothing");
  }
  TAMIS_RETURN_IF_ERROR(CheckName("batch", options_.batch));
  TAMIS_RETURN_IF_ERROR(CheckName("user", options_.user));
  return CheckName("user", mail_user_);
}

absl::StatusOr<LessonMaker::Labelling> LessonMaker::LabellingOf(
    const Example& example, const ModelOptions& options, std::string* buffer) {
  if (!(example.weight >= 0 && example.weight <= kMaxWeight)) {
    return BadData("the weight {} is not a number from 0 to {:.0f}",
                   example.weight, kMaxWeight);
  }
  const auto weight = static_cast<uint64_t>(
      example.weight > 0 ? std::max(example.weight * kUnitWeight + 0.5, 1.0)
                         : 0);
  const std::string_view first = Trim(example.label);
  if (!options.multi_label) {
    if (example.labels.size() + (first.empty() ? 0 : 1) > 1) {
      return WithRemedy(
          "multi-label",
          BadData("it has several labels, and the model takes one"));
    }
    const std::string_view label =
        example.labels.empty() ? first : Trim(example.labels[0]);
    if (label.empty()) return BadData("the label is empty");
    if (label.find(kLabelSeparator) != std::string_view::npos ||
        label.size() > kMaxNameBytes) {
      return CheckName("label", label);
    }
    const std::string_view mapped = MappedLabel(options, label);
    return mapped.empty() ? Labelling{label} : Labelling{mapped, weight};
  }
  if (example.labels.size() > kMaxLabels) {
    return OverLimit("it has more than {} labels", kMaxLabels);
  }
  buffer->clear();
  std::string_view left_out;
  for (size_t i = 0; i <= example.labels.size(); ++i) {
    const std::string_view label = i == 0 ? first : Trim(example.labels[i - 1]);
    if (label.empty()) continue;
    TAMIS_RETURN_IF_ERROR(CheckName("label", label));
    const std::string_view mapped = MappedLabel(options, label);
    if (mapped.empty()) {
      left_out = label;
    } else {
      if (!buffer->empty()) *buffer += kLabelSeparator;
      *buffer += mapped;
    }
  }
  // A row that had only such labels is not one without any.
  return buffer->empty() && !left_out.empty() ? Labelling{left_out}
                                              : Labelling{*buffer, weight};
}

absl::StatusOr<Lesson> LessonMaker::Make(Featurizer::Reader* reader,
                                         const ModelOptions& options,
                                         const Document& document,
                                         const Labelling& labelling,
                                         uint64_t number) const {
  Lesson lesson{
      .labels = labelling.labels,
      .batch = options_.batch,
      .user = options.profile == Profile::kMail ? mail_user_ : options_.user,
      .weight = labelling.weight,
      .origin = OriginOf(options_)};
  if (Assistant::Takes({.origin = lesson.origin})) {
    TAMIS_RETURN_IF_ERROR(CheckAssisted(options));
  }
  // What a routine job teaches is no report.
  TAMIS_ASSIGN_OR_RETURN(
      lesson.features,
      reader->Extract(document, options_.automatic ? "" : lesson.user));
  lesson.features.user = {};
  if (lesson.weight != 0) TAMIS_RETURN_IF_ERROR(CheckFits(lesson, options));
  Lesson::Head& head = lesson.head;
  head.uid = first_uid_ + number;
  head.time = time_;
  head.names[0] = NameHash(document.id);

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
  // Cells beside a text may change, and it is still the same document.
  uint64_t identity = head.content;
  if (document.type == Document::Type::kText && !reader->cells().empty()) {
    if (!Trim(document.content).empty()) head.names[1] = TextKey(head);
    head.content = Hash(reader->cells(), head.content);
  }
  if (options.per_user && !lesson.user.empty()) {
    lesson.reach = Reach::kUser;
    identity = Mix(identity, Hash(lesson.user));
    head.content = Mix(head.content, Hash(lesson.user));
  }

  if (options_.unlabelled) {
    // It is a document of its own, so it never takes the place of a lesson.
    head.document = Hash(options_.batch, head.content);
    return lesson;
  }
  lesson.observation = !mail && head.names[0] == 0;
  head.document =
      mail ? head.content
           : Mix(identity, lesson.observation ? head.uid : head.names[0]);
  return lesson;
}

bool LessonMaker::IsLearnable(const Featurizer& featurizer,
                              const Example& example) const {
  const ModelOptions& options = featurizer.options();
  std::string buffer;
  const auto labelling = LabellingOf(example, options, &buffer);
  if (!labelling.ok() || labelling->weight == 0) return false;
  Featurizer::Reader reader(featurizer);
  const auto lesson = Make(&reader, options, example.document, *labelling, 0);
  return lesson.ok() && !IsBlank(*lesson, options) &&
         LabelSpellings(options).UseAll(lesson->labels).ok();
}

bool HasName(const Lesson& lesson, std::string_view name) {
  const uint64_t hash = NameHash(name);
  return hash != 0 &&
         (lesson.head.names[0] == hash || lesson.head.names[1] == hash);
}

// It is mixed again, so that no text is taken for a Message-ID.
uint64_t ContentKey(const Lesson::Head& head) { return Mix(head.content, 1); }

uint64_t TextKey(const Lesson::Head& head) {
  const bool has_cells = head.names[1] != 0 && head.document != head.content;
  return has_cells ? head.names[1] : ContentKey(head);
}

bool IsBlank(const Lesson& lesson, const ModelOptions& options) {
  return options.kind != Kind::kTable && lesson.features.vector.keys.empty() &&
         lesson.head.document != lesson.head.content;  // As a message's is.
}

std::vector<std::string> SplitLabels(std::string_view labels) {
  std::vector<std::string> names;
  ForEachLabel(labels, [&](std::string_view name) {
    if (!name.empty()) names.emplace_back(name);
  });
  return names;
}

}  // namespace tamis
