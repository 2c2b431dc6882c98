#include "store/lesson.h"

#include <algorithm>
#include <cstring>

#include "tamis/options.h"
#include "util/coding.h"
#include "util/status.h"

namespace tamis {
namespace {

static_assert(sizeof(Lesson::Head) == 72);

enum Flags : uint8_t {
  kAutomatic = 1,
  kObservation = 2,
  kPersonal = 4,
  kHasCounts = 16,
  kHasRepeats = 32,  // As many as the payload has room for.
  kExtended = 64,
  kFine = 128,
};

// What the head cannot say. Most lessons need none.
struct Extension {
  bool operator==(const Extension&) const = default;

  uint64_t weight = kUnitWeight;
  uint32_t labels_size = 0;
  Origin origin = Origin::kPerson;
  Reach reach = Reach::kEveryone;
  uint16_t contested = 0;
};
static_assert(sizeof(Extension) == 16);

// More than any feature can have in the text that is read of one document.
constexpr uint32_t kMaxCount = 1 << 24;

Extension ImpliedBy(const Lesson::Head& head) {
  return {
      .labels_size = head.label_size,
      .origin = (head.flags & kAutomatic) != 0 ? Origin::kJob : Origin::kPerson,
      .reach = (head.flags & kPersonal) != 0 ? Reach::kUser : Reach::kEveryone};
}

Extension ExtensionOf(const Record& record, const Lesson::Head& head) {
  if ((head.flags & kExtended) == 0) return ImpliedBy(head);
  Extension extension;
  std::memcpy(&extension, record.payload().data() + sizeof(head),
              sizeof(extension));
  return extension;
}

size_t SizeWithoutRepeats(const Lesson::Head& head,
                          const Extension& extension) {
  const size_t arrays = (head.flags & kHasCounts) != 0 ? 2 : 1;
  return sizeof(head) +
         ((head.flags & kExtended) != 0 ? sizeof(extension) : 0) +
         arrays * sizeof(uint32_t) * head.key_count + extension.labels_size +
         head.batch_size + head.user_size + head.row_size;
}

// The head and extension that a lesson is written with.
std::pair<Lesson::Head, Extension> Describe(const Lesson& lesson) {
  const SparseVector& vector = lesson.features.vector;
  Lesson::Head head = lesson.head;
  head.key_count = static_cast<uint32_t>(vector.keys.size());
  head.body_size = static_cast<uint32_t>(vector.body_size);
  head.row_size = static_cast<uint32_t>(lesson.features.row.size());
  head.label_size = static_cast<uint8_t>(lesson.labels.size());
  head.batch_size = static_cast<uint8_t>(lesson.batch.size());
  head.user_size = static_cast<uint8_t>(lesson.user.size());
  head.flags = (lesson.origin == Origin::kJob ? kAutomatic : 0) |
               (lesson.observation ? kObservation : 0) |
               (lesson.reach != Reach::kEveryone ? kPersonal : 0) |
               (vector.counts.empty() ? 0 : kHasCounts) |
               (vector.repeats.empty() ? 0 : kHasRepeats) |
               (vector.fine ? kFine : 0);
  const Extension extension = {
      lesson.weight, static_cast<uint32_t>(lesson.labels.size()), lesson.origin,
      lesson.reach, static_cast<uint16_t>(lesson.contested)};
  if (extension != ImpliedBy(head)) head.flags |= kExtended;
  return {head, extension};
}

}  // namespace

bool Lesson::IsWellFormed(const Record& record) {
  const auto head = Decoder(record.payload()).Get<Head>();
  const size_t size = record.payload().size();
  if (size <
      sizeof(head) + ((head.flags & kExtended) != 0 ? sizeof(Extension) : 0)) {
    return false;
  }
  const Extension extension = ExtensionOf(record, head);
  const size_t rest = size - SizeWithoutRepeats(head, extension);
  if (rest > ((head.flags & kHasRepeats) != 0 ? size : 0) ||
      rest % sizeof(Repeat) != 0 || head.body_size > head.key_count ||
      InLessons(extension.weight) > kMaxWeight ||
      extension.origin > Origin::kGuess ||
      extension.reach > Reach::kUserAndEveryone ||
      (extension.reach != Reach::kEveryone && head.user_size == 0)) {
    return false;
  }
  const SparseVector vector = From(record).features.vector;
  return std::ranges::count(vector.keys, 0U) == 0 &&
         std::ranges::all_of(
             vector.counts,
             [](uint32_t count) { return count > 0 && count <= kMaxCount; }) &&
         std::ranges::all_of(vector.repeats, [&](Repeat repeat) {
           return repeat.count > 0 && repeat.place < head.key_count;
         });
}

void Lesson::Prefetch(std::span<const Record> records, size_t i) {
  constexpr size_t kLookAhead = 8;
  if (i + 2 * kLookAhead >= records.size()) return;
  const char* const later = records[i + 2 * kLookAhead].data();
  __builtin_prefetch(later);
  __builtin_prefetch(later + sizeof(Record::Header) + sizeof(Head) - 1);
  // The names are at the end, and only the start says where that is.
  const std::string_view sooner = records[i + kLookAhead].bytes();
  __builtin_prefetch(&sooner.back());
  __builtin_prefetch(&sooner.back() - 32);
}

Lesson::Head Lesson::HeadOf(const Record& record) {
  Head head;
  std::memcpy(&head, record.payload().data(), sizeof(head));
  return head;
}

Lesson Lesson::From(const Record& record) {
  Lesson lesson;
  const char* next = record.payload().data();
  const auto take = [&next](size_t size) {
    return std::string_view(std::exchange(next, next + size), size);
  };
  const auto take_numbers = [&take](size_t count) {
    return std::span(reinterpret_cast<const uint32_t*>(
                         take(count * sizeof(uint32_t)).data()),
                     count);
  };
  Head& head = lesson.head;
  std::memcpy(&head, take(sizeof(head)).data(), sizeof(head));
  const Extension extension = ExtensionOf(record, head);
  if ((head.flags & kExtended) != 0) take(sizeof(extension));
  SparseVector& vector = lesson.features.vector;
  vector.keys = take_numbers(head.key_count);
  if ((head.flags & kHasCounts) != 0)
    vector.counts = take_numbers(head.key_count);
  const std::string_view repeats =
      take(record.payload().size() - SizeWithoutRepeats(head, extension));
  vector.repeats = {reinterpret_cast<const Repeat*>(repeats.data()),
                    repeats.size() / sizeof(Repeat)};
  vector.body_size = head.body_size;
  vector.fine = (head.flags & kFine) != 0;
  lesson.labels = take(extension.labels_size);
  lesson.batch = take(head.batch_size);
  lesson.user = take(head.user_size);
  lesson.features.row = take(head.row_size);
  lesson.weight = extension.weight;
  lesson.origin = extension.origin;
  lesson.reach = extension.reach;
  lesson.observation = (head.flags & kObservation) != 0;
  lesson.contested = extension.contested != 0;
  return lesson;
}

uint64_t Lesson::WeightOf(const Record& record) {
  return ExtensionOf(record, HeadOf(record)).weight;
}

size_t Lesson::RecordBytes() const {
  const auto [sized, extension] = Describe(*this);
  return Record::BytesFor(SizeWithoutRepeats(sized, extension) +
                          features.vector.repeats.size_bytes());
}

absl::StatusOr<Record> Lesson::AddTo(Spool* spool) const {
  const SparseVector& vector = features.vector;
  const auto [sized, extension] = Describe(*this);
  const size_t size =
      SizeWithoutRepeats(sized, extension) + vector.repeats.size_bytes();
  TAMIS_ASSIGN_OR_RETURN(char* data, spool->Allocate(size));
  char* next = data + sizeof(Record::Header);
  for (const std::string_view piece :
       {BytesOf(sized),
        (sized.flags & kExtended) != 0 ? BytesOf(extension) : "",
        BytesOf(vector.keys), BytesOf(vector.counts), BytesOf(vector.repeats),
        labels, batch, user, features.row}) {
    next += piece.copy(next, piece.size());
  }
  return Record::Seal(data, RecordType::kLesson, size);
}

Sample Lesson::ToSample(Trace* trace) const {
  Sample sample = {labels, head.content, features, trace,
                   weight, head.time,    origin,   contested};
  if (reach != Reach::kEveryone) sample.features.user = user;
  return sample;
}

void Lesson::SetSource(const Record& record, uint64_t source) {
  char* data = const_cast<char*>(record.data());
  auto* head = reinterpret_cast<Head*>(data + sizeof(Record::Header));
  head->source = source;
  Record::Seal(data, RecordType::kLesson, record.payload().size());
}

}  // namespace tamis
