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

// One labelled document as the model saw it. It refers to the record that it
// was read from.
struct Lesson {
  enum Flags : uint8_t {
    kAutomatic = 1,
    kObservation = 2,  // It has no identity, so it counts each time.
    kPersonal = 4,     // It belongs to its user's layer.
    kHasCounts = 16,
    kHasRepeats = 32,  // As many as the payload has room for.
  };

  // The start of the payload. Keys, counts or repeats, label, batch, user and
  // row follow.
  struct Head {
    uint64_t uid = 0;       // Of this lesson; copies in other models keep it.
    uint64_t document = 0;  // Shared by the versions of one document.
    uint64_t content = 0;   // Shared by documents with the same content.
    std::array<uint64_t, 2> names{};  // Hashes of its id and Message-ID.
    uint64_t source = 0;              // A hash of the file that it came from.
    int64_t time = 0;                 // Unix microseconds.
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

  // Safe even on a record that has been damaged since it was found well formed.
  static Head HeadOf(const Record& record);

  // Makes a record of it. The sizes in `head` are taken from the other fields.
  absl::StatusOr<Record> AddTo(Spool* spool) const;

  // Changes a record that lies in a Spool.
  static void SetSource(const Record& record, uint64_t source);

  bool is(Flags flag) const { return (head.flags & flag) != 0; }

  Head head;
  std::string_view label, batch, user;
  Features features;
};

}  // namespace tamis

#endif  // TAMIS_STORE_LESSON_H_
