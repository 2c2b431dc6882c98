#include "store/lesson.h"

#include <algorithm>
#include <cstring>

#include "util/coding.h"
#include "util/status.h"

namespace tamis {
namespace {

static_assert(sizeof(Lesson::Head) == 72);

// More than any feature can have in the text that is read of one document.
constexpr uint32_t kMaxCount = 1 << 24;

size_t SizeWithoutRepeats(const Lesson::Head& head) {
  const size_t arrays = (head.flags & Lesson::kHasCounts) != 0 ? 2 : 1;
  return sizeof(head) + arrays * sizeof(uint32_t) * head.key_count +
         head.label_size + head.batch_size + head.user_size + head.row_size;
}

}  // namespace

bool Lesson::IsWellFormed(const Record& record) {
  const auto head = Decoder(record.payload()).Get<Head>();
  const size_t size = record.payload().size();
  const size_t rest = size - SizeWithoutRepeats(head);
  if (rest > ((head.flags & kHasRepeats) != 0 ? size : 0) ||
      rest % sizeof(Repeat) != 0 || head.body_size > head.key_count ||
      head.label_size == 0) {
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
  SparseVector& vector = lesson.features.vector;
  vector.keys = take_numbers(head.key_count);
  if (lesson.is(kHasCounts)) vector.counts = take_numbers(head.key_count);
  const std::string_view repeats =
      take(record.payload().size() - SizeWithoutRepeats(head));
  vector.repeats = {reinterpret_cast<const Repeat*>(repeats.data()),
                    repeats.size() / sizeof(Repeat)};
  vector.body_size = head.body_size;
  lesson.label = take(head.label_size);
  lesson.batch = take(head.batch_size);
  lesson.user = take(head.user_size);
  lesson.features.row = take(head.row_size);
  if (lesson.is(kPersonal)) lesson.features.user = lesson.user;
  return lesson;
}

absl::StatusOr<Record> Lesson::AddTo(Spool* spool) const {
  const SparseVector& vector = features.vector;
  Head sized = head;
  sized.key_count = static_cast<uint32_t>(vector.keys.size());
  sized.body_size = static_cast<uint32_t>(vector.body_size);
  sized.row_size = static_cast<uint32_t>(features.row.size());
  sized.label_size = static_cast<uint8_t>(label.size());
  sized.batch_size = static_cast<uint8_t>(batch.size());
  sized.user_size = static_cast<uint8_t>(user.size());
  if (!vector.counts.empty()) sized.flags |= kHasCounts;
  if (!vector.repeats.empty()) sized.flags |= kHasRepeats;

  const size_t size = SizeWithoutRepeats(sized) + vector.repeats.size_bytes();
  TAMIS_ASSIGN_OR_RETURN(char* data, spool->Allocate(size));
  char* next = data + sizeof(Record::Header);
  for (const std::string_view piece :
       {BytesOf(sized), BytesOf(vector.keys), BytesOf(vector.counts),
        BytesOf(vector.repeats), label, batch, user, features.row}) {
    next += piece.copy(next, piece.size());
  }
  return Record::Seal(data, RecordType::kLesson, size);
}

void Lesson::SetSource(const Record& record, uint64_t source) {
  char* data = const_cast<char*>(record.data());
  auto* head = reinterpret_cast<Head*>(data + sizeof(Record::Header));
  head->source = source;
  Record::Seal(data, RecordType::kLesson, record.payload().size());
}

}  // namespace tamis
