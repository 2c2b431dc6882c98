#ifndef TAMIS_STORE_LESSON_H_
#define TAMIS_STORE_LESSON_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "model/sample.h"
#include "store/record.h"
#include "store/spool.h"

namespace tamis {

// Whose verdicts a lesson changes. Part of the stored format.
enum class Reach : uint8_t {
  kEveryone,
  kUser,
  // A user's report that everyone learns from too. This record is the user's
  // half. The other half has the same uid, the features, and kEveryone.
  kUserAndEveryone,
};

// One labelled document as the model saw it. It refers to the record that it
// was read from.
struct Lesson {
  // The start of the payload. An Extension, keys, counts or repeats, labels,
  // batch, user and row follow.
  struct Head {
    uint64_t uid = 0;       // Of this lesson; copies in other models keep it.
    uint64_t document = 0;  // Shared by the versions of one document.
    uint64_t content = 0;   // Shared by documents with the same content.
    // Hashes of its id, and of its Message-ID or of a text without its cells.
    std::array<uint64_t, 2> names{};
    uint64_t source = 0;  // A hash of the file that it came from.
    int64_t time = 0;     // Unix microseconds.
    // AddTo() fills in the rest.
    uint32_t key_count = 0;
    uint32_t body_size = 0;
    uint32_t row_size = 0;
    uint8_t label_size = 0;
    uint8_t batch_size = 0;
    uint8_t user_size = 0;
    uint8_t flags = 0;
  };

  // Whether a kLesson record's sizes agree, and its features are possible.
  static bool IsWellFormed(const Record& record);

  // REQUIRES: the record is well formed.
  static Lesson From(const Record& record);

  // For a loop that calls From() on each of `records`, and is at the i-th.
  static void Prefetch(std::span<const Record> records, size_t i);

  // These two are safe even on a record that has been damaged since it was
  // found well formed.
  static Head HeadOf(const Record& record);
  static uint64_t WeightOf(const Record& record);

  // Makes a record of it.
  absl::StatusOr<Record> AddTo(Spool* spool) const;
  size_t RecordBytes() const;

  // Changes a record that lies in a Spool.
  static void SetSource(const Record& record, uint64_t source);

  Sample ToSample(Trace* trace) const;

  Head head;
  std::string_view labels;  // As Sample::label_names.
  std::string_view batch, user;
  Features features;  // They name no user.
  uint64_t weight = kUnitWeight;
  Origin origin = Origin::kPerson;
  Reach reach = Reach::kEveryone;
  bool observation = false;  // It has no identity, so it counts each time.
  bool contested = false;    // A report that the shared model contradicted.
};

}  // namespace tamis

#endif  // TAMIS_STORE_LESSON_H_
