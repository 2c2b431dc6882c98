#ifndef TAMIS_STORE_LEDGER_H_
#define TAMIS_STORE_LEDGER_H_

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/model.h"
#include "store/lesson.h"
#include "util/array.h"

namespace tamis {

// Which lessons a model has, in the order they came, and which of them count.
//
// A document may have several lessons, its versions. The one that counts is the
// latest that a person gave, or else the latest. The others are kept for when
// that one is undone.
//
// The indexes are built on first use, so the methods that look up a document or
// a content are for the one writer only.
class Ledger {
 public:
  static constexpr uint32_t kNone = 0xffffffff;

  enum class Standing : uint8_t { kCounted, kSuperseded, kGone };

  struct Entry {
    bool counted() const { return standing == Standing::kCounted; }
    bool gone() const { return standing == Standing::kGone; }
    bool automatic() const { return (flags & Lesson::kAutomatic) != 0; }
    bool personal() const { return (flags & Lesson::kPersonal) != 0; }

    Record record;
    uint64_t document;
    uint64_t uid;
    uint32_t bytes;
    uint32_t older;   // The previous version, which may be gone; or kNone.
    uint32_t user;    // A hash of the name.
    uint32_t commit;  // The same for lessons that were given together.
    uint16_t label;
    Standing standing;
    uint8_t flags;
    Trace trace;  // The model's to fill in and to read.
  };

  // The entries that stopped and started counting, or kNone.
  struct Swap {
    uint32_t out = kNone;
    uint32_t in = kNone;
  };

  struct Label {
    std::string name;
    uint64_t counted = 0;
    // Its earliest and latest shared entries.
    uint32_t first = kNone, last = 0;
  };

  // The shared lessons or the personal ones, without those that are gone.
  struct Pool {
    uint64_t lessons = 0, bytes = 0;
    uint64_t counted = 0, counted_bytes = 0;
  };

  // Makes room for this many more entries.
  void Reserve(size_t more);
  // Does what might make one of the next changes slow. Only the writer's
  // indexes change.
  void MakeRoom() const;

  // `record` must outlive the ledger. A lesson that is already here is ignored.
  Swap Add(const Record& record);
  Swap Remove(const Removal& removal);

  std::span<const Entry> entries() const { return entries_.values(); }
  Entry& entry(uint32_t i) { return entries_.mutable_data()[i]; }
  const std::vector<Label>& labels() const { return labels_; }

  const Pool& pool(bool personal) const { return pools_[personal ? 1 : 0]; }
  Pool all() const;

  // The version of a document that counts, or null.
  const Entry* Current(uint64_t document) const;
  // The entry of a lesson that is not gone, or kNone.
  uint32_t Find(const Removal& lesson) const;
  // Appends all versions of a document, oldest first.
  void AppendVersions(uint64_t document, std::vector<Removal>* versions) const;
  // The entries with this content, oldest first. Some may be gone.
  std::span<const uint32_t> WithContent(uint64_t content) const;

  // The documents to retire so that a pool shrinks by `share`, with all their
  // versions; at least one. They come from the label that has most lessons, or
  // the user who has most bytes: automatic ones first, and then the oldest.
  std::vector<Removal> NextToRetire(bool personal, double share) const;

  std::vector<LabelHistory> History() const;

  // Records are stored as the offsets that `place` and `locate` convert.
  void Save(const std::function<uint64_t(uint32_t entry)>& place,
            Encoder* out) const;
  void Load(const std::function<Record(uint64_t offset)>& locate, Decoder* in);

 private:
  struct Versions {
    uint32_t latest = kNone;  // It may be gone.
    uint32_t current = kNone;
  };

  void Enter(const Entry& entry);
  void IndexDocuments() const;
  Versions VersionsOf(uint64_t document) const;
  void SetStanding(uint32_t entry, Standing standing);
  void Count(const Entry& entry, int sign);
  uint16_t LabelNumber(std::string_view name);

  Array<Entry> entries_;
  std::vector<uint32_t> shared_;  // The entries that are not personal.
  std::vector<Label> labels_;
  absl::flat_hash_map<std::string, uint16_t> label_numbers_;
  std::array<Pool, 2> pools_;

  // Each covers the first so many entries.
  mutable absl::flat_hash_map<uint64_t, Versions> documents_;
  // By document and uid, the entries that are superseded or have been.
  mutable absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint32_t>
      superseded_;
  mutable size_t documents_indexed_ = 0;
  mutable absl::flat_hash_map<uint64_t, std::vector<uint32_t>> by_content_;
  mutable size_t contents_indexed_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_STORE_LEDGER_H_
