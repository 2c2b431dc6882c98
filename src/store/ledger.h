#ifndef TAMIS_STORE_LEDGER_H_
#define TAMIS_STORE_LEDGER_H_

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "model/label_history.h"
#include "store/lesson.h"
#include "util/array.h"

namespace tamis {

// Which lessons a model has, in the order they came, and which of them count.
//
// A document may have several lessons, its versions. The current one is the
// latest that is not a routine job's, or else the latest. It counts, unless its
// weight is 0. The others are kept for when that one is undone.
//
// The indexes are built on first use, so the methods that look up a document or
// a content are for the one writer only.
class Ledger {
 public:
  static constexpr uint32_t kNone = 0xffffffff;
  static constexpr uint32_t kMaxLabelLists = 1 << 24;

  enum class Status : uint8_t { kCounted, kSuperseded, kGone, kWeightless };

  struct Entry {
    bool counted() const { return status == Status::kCounted; }
    // It is current, but its weight is 0.
    bool weightless() const { return status == Status::kWeightless; }
    bool current() const { return counted() || weightless(); }
    bool gone() const { return status == Status::kGone; }
    bool automatic() const { return origin == Origin::kJob; }
    bool personal() const { return reach != Reach::kEveryone; }
    // Whether users count it as a lesson. A guess is none, and the two halves
    // of a report are one.
    bool listed() const {
      return origin != Origin::kGuess && reach != Reach::kUserAndEveryone;
    }

    Record record;
    uint64_t document;
    uint64_t uid;
    uint32_t bytes;
    uint32_t older;      // The previous version, which may be gone; or kNone.
    uint32_t user;       // A hash of the name.
    uint32_t commit;     // The same for lessons that were given together.
    uint32_t list : 24;  // The number of its LabelList.
    Status status : 2;
    Origin origin : 2;  // These four are as in Lesson.
    Reach reach : 2;
    bool observation : 1, contested : 1;
    Trace trace;  // The model's to fill in and to read.
  };

  // The entries that stopped and started counting, or kNone.
  struct Swap {
    uint32_t out = kNone;
    uint32_t in = kNone;
  };

  // As in LabelBook, the lessons without a label have one with an empty name.
  struct Label {
    std::string name;
    uint64_t counted = 0;  // Of the listed lessons.
    uint64_t retired = 0;  // Shared lessons, since the label was last new.
    // The earliest and latest shared entries, not gone, that have it first.
    uint32_t first = kNone, last = 0;
  };

  // The labels of some lessons.
  struct LabelList {
    std::string names;             // As in Lesson.
    std::vector<uint32_t> labels;  // Places in labels().
  };

  // The shared lessons or the personal ones, without those that are gone.
  struct Pool {
    uint64_t lessons = 0, bytes = 0;
    uint64_t counted = 0, counted_bytes = 0;
    uint64_t listed = 0;  // Of those that count.
  };

  // Makes room for this many more entries.
  void Reserve(size_t more);
  // Does what might make one of the next changes slow. Only the writer's
  // indexes change.
  void MakeRoom() const;

  // `record` must outlive the ledger. A lesson that is already here is ignored.
  Swap Add(const Record& record);
  Swap Remove(const Removal& removal, bool retired);

  // A ledger of the lessons that are not gone, with new traces.
  Ledger WithoutGone() const;

  std::span<const Entry> entries() const { return entries_.values(); }
  Entry& entry(uint32_t i) { return entries_.mutable_data()[i]; }
  const std::vector<Label>& labels() const { return labels_; }
  const std::deque<LabelList>& lists() const { return lists_; }
  std::string_view LabelsOf(const Entry& entry) const {
    return lists_[entry.list].names;
  }

  const Pool& pool(bool personal) const { return pools_[personal ? 1 : 0]; }
  Pool all() const;

  // The current version of a document, or null.
  const Entry* Current(uint64_t document) const;
  // The version that would be current if those that `goes` accepts were gone,
  // or kNone.
  uint32_t CurrentWithout(uint64_t document,
                          absl::FunctionRef<bool(const Entry&)> goes) const;
  // The entry of a lesson that is not gone, or kNone.
  uint32_t Find(const Removal& lesson) const;
  // Appends all versions of a document, oldest first.
  void AppendVersions(uint64_t document, std::vector<Removal>* versions) const;
  // The entries with this content, oldest first. Some may be gone.
  std::span<const uint32_t> WithContent(uint64_t content) const;
  // Likewise, those whose features have this Fingerprint().
  std::span<const uint32_t> WithFingerprint(uint64_t fingerprint) const;
  // Likewise, the users' halves of contested reports that have one of the
  // ContestKeys.
  std::span<const uint32_t> Contested(uint64_t key) const;

  std::vector<LabelHistory> History() const;

  // How many lessons of each label have retired.
  void SaveRetired(Encoder* out) const;
  void LoadRetired(Decoder* in);

  // Records are stored as the offsets that `place` and `locate` convert.
  void Save(const std::function<uint64_t(uint32_t entry)>& place,
            Encoder* out) const;
  void Load(const std::function<Record(uint64_t offset)>& locate, Decoder* in);

 private:
  struct Versions {
    uint32_t latest = kNone;  // It may be gone.
    uint32_t current = kNone;
  };

  // An index of the first `size` entries.
  struct Index {
    std::span<const uint32_t> Find(uint64_t key) const;

    absl::flat_hash_map<uint64_t, std::vector<uint32_t>> entries;
    size_t size = 0;
  };

  void Enter(const Entry& entry);
  void IndexDocuments() const;
  Versions VersionsOf(uint64_t document) const;
  void SetStatus(uint32_t entry, Status status);
  uint32_t IfCounted(uint32_t entry) const;
  void Count(const Entry& entry, int sign);
  void TrimLabel(uint32_t label);
  uint32_t ListNumber(std::string_view names);

  Array<Entry> entries_;
  std::vector<uint32_t> feedback_;  // The shared entries, without guesses.
  std::vector<Label> labels_;
  std::deque<LabelList> lists_;
  absl::flat_hash_map<std::string_view, uint32_t> list_numbers_;
  std::array<Pool, 2> pools_;

  // These two cover the first `documents_indexed_` entries. The second has, by
  // document and uid, those that are superseded or have been.
  mutable absl::flat_hash_map<uint64_t, Versions> documents_;
  mutable absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint32_t>
      superseded_;
  mutable size_t documents_indexed_ = 0;
  mutable Index by_content_, by_fingerprint_, contested_;
};

// Fails if a lesson's bytes have changed since it was entered.
absl::Status Verify(const Ledger::Entry& entry);

// Keys that a report has in common with others of the same label.
struct ContestKeys {
  // REQUIRES: the report has a signature.
  static ContestKeys Of(const Lesson& report);

  uint64_t user;  // Only the reports that were shared are indexed by this.
  uint64_t sender;
  uint64_t user_and_address, user_and_sender;
  uint64_t body;  // Most reports with the same body have it, but not all.
};

}  // namespace tamis

#endif  // TAMIS_STORE_LEDGER_H_
