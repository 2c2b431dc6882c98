#ifndef TAMIS_STORE_LEDGER_H_
#define TAMIS_STORE_LEDGER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/learner.h"
#include "store/lesson.h"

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
    uint32_t older;  // The previous version that is not gone, or kNone.
    uint16_t label;
    Standing standing;
    uint8_t flags;
    Trace trace;
  };

  // The entries that stopped and started counting, or kNone.
  struct Swap {
    uint32_t out = kNone;
    uint32_t in = kNone;
  };

  struct Label {
    std::string name;
    uint64_t counted = 0;
    uint64_t shared = 0;     // Those of them that are not personal.
    uint32_t first = kNone;  // Its earliest place among the shared entries.
  };

  // `record` must outlive the ledger. A lesson that is already here is ignored.
  Swap Add(const Record& record);
  Swap Remove(const Removal& removal);

  const std::vector<Entry>& entries() const { return entries_; }
  Entry& entry(uint32_t i) { return entries_[i]; }
  const std::vector<Label>& labels() const { return labels_; }

  uint64_t counted() const { return counted_; }
  uint64_t automatic() const { return automatic_; }  // Of those.
  uint64_t kept() const { return kept_; }  // Entries that are not gone.
  uint64_t kept_shared() const { return kept_shared_; }
  uint64_t kept_bytes() const { return kept_bytes_; }

  // The version of a document that counts, or null.
  const Entry* Current(uint64_t document) const;
  // The entry of a lesson that is not gone, or kNone.
  uint32_t Find(const Removal& lesson) const;
  // Appends all versions of a document, oldest first.
  void AppendVersions(uint64_t document, std::vector<Removal>* versions) const;
  // The entries with this content, oldest first. Some may be gone.
  std::span<const uint32_t> WithContent(uint64_t content) const;

  // The `count` documents to retire next, with all their versions: from the
  // label that has most, automatic lessons first and then the oldest.
  std::vector<Removal> NextToRetire(uint64_t count) const;

  // The label of nearly all recent shared lessons, where that is not just the
  // order in which a balanced set was learned. Otherwise empty.
  std::string_view OneSidedLabel() const;

  // Records are stored as the offsets that `place` and `locate` convert.
  void Save(const std::function<uint64_t(uint32_t entry)>& place,
            Encoder* out) const;
  void Load(const std::function<Record(uint64_t offset)>& locate, Decoder* in);

 private:
  void Enter(const Entry& entry);
  uint32_t Latest(uint64_t document) const;
  uint32_t Choose(uint32_t latest) const;
  Swap Recount(uint32_t before, uint32_t latest);
  void Tally(const Entry& entry, int sign);
  uint16_t LabelNumber(std::string_view name);

  std::vector<Entry> entries_;
  std::vector<uint32_t> shared_;  // The entries that are not personal.
  std::vector<Label> labels_;
  absl::flat_hash_map<std::string, uint16_t> label_numbers_;
  uint64_t counted_ = 0, automatic_ = 0, kept_ = 0, kept_shared_ = 0,
           kept_bytes_ = 0;

  // Each covers the first so many entries.
  mutable absl::flat_hash_map<uint64_t, uint32_t> latest_;
  mutable size_t documents_indexed_ = 0;
  mutable absl::flat_hash_map<uint64_t, std::vector<uint32_t>> by_content_;
  mutable size_t contents_indexed_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_STORE_LEDGER_H_
