#ifndef TAMIS_STORE_STATE_H_
#define TAMIS_STORE_STATE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "model/model.h"
#include "store/ledger.h"

namespace tamis {

// Adding or removing more bytes of lessons than this as events would keep other
// writers and every reader of the log waiting.
inline constexpr uint64_t kMaxEventBytes = uint64_t{4} << 20;

// How far a model has followed a shared log. The payload of a kPosition record.
struct Position {
  // That entry asked every machine to replay.
  static constexpr uint64_t kReplayNow = 1;
  // The next one will, so its records need not be learned one by one.
  static constexpr uint64_t kReplayNext = 2;

  bool shared() const { return stream != 0; }

  uint64_t stream = 0;  // Tells one shared log from another.
  uint64_t serial = 0;  // Of the last entry taken.
  uint64_t replay = 0;  // One of the two above, or 0.
};

// The two ways of making a new base, in which removed lessons have no part.
enum class Rewrite {
  kReplay,   // The lessons are fitted afresh.
  kCompact,  // The model stays what it is.
};

// A model and its ledger, as a pure function of the records applied. It does no
// I/O, but refers to the records, which must outlive it.
//
// A log starts with a *base*: lessons, and then a kBase record with what
// learning each of them did. Later records are events, applied one by one.
class State {
 public:
  // A state with no lessons and no base yet.
  explicit State(const ModelOptions& options = {});

  // The next record of a log. Fails, and leaves the state unusable, if that or
  // a lesson it refers to is damaged.
  absl::Status Apply(const Record& record);

  // Call after a run of Apply(), before any use of model().
  void Prepare();

  // Call before a run of Apply() that keeps `readers` waiting, so that it is
  // quick. They may go on meanwhile.
  void MakeRoom(RwLock* readers);

  // From now on only the ledger changes, which is all that a replay needs.
  void AwaitReplay();

  // A new state with the same lessons, and the records in `added` applied. It
  // retires what does not fit the limits.
  absl::StatusOr<std::unique_ptr<State>> Rewritten(
      Rewrite how, std::span<const Record> added = {},
      const std::stop_token& stop = {}) const;

  // What has become worth its cost, if anything.
  std::optional<Rewrite> DueRewrite() const;
  // Whether changes must wait for that, to keep memory within its limit.
  bool IsRewriteUrgent() const;

  // The payload of the kBase record that follows this state's kept lessons.
  std::string EncodeBase() const;

  // What counts towards the limit on memory.
  uint64_t MemoryBytes() const {
    return MemoryBytes(false) + MemoryBytes(true);
  }
  // About that for one lesson with so many features.
  static uint64_t MemoryBytesOfLesson(size_t features);

  bool IsOverLimit() const;
  // The next lessons to retire, while the model is over a limit.
  std::vector<Removal> Overflow() const;

  bool has_base() const { return has_base_; }
  const ModelOptions& options() const { return options_; }
  // Changes whenever options() does.
  uint64_t options_hash() const { return options_hash_; }
  const Ledger& ledger() const { return ledger_; }
  const Model& model() const { return *model_; }
  uint64_t retired() const { return retired_; }
  const Position& position() const { return position_; }
  void SetPosition(const Position& position) { position_ = position; }
  // Whether a shared log has asked for a replay that this state has not had.
  bool replay_requested() const { return replay_requested_; }

  // That of the log which the lessons were last replayed from.
  uint32_t format_version() const { return format_version_; }

  // Moves each kept lesson to where `copy` puts it.
  void Relocate(const std::function<Record(const Record&)>& copy);

  // As in Ledger. The decoders' bytes must outlive the state. Unless it is
  // for learning, the ledger is left out, and the loaded state is prepared
  // and must not be changed.
  void Save(const std::function<uint64_t(uint32_t)>& place,
            const Parts<Encoder>& out) const;
  absl::Status Load(const std::function<Record(uint64_t)>& locate,
                    const Parts<Decoder>& in);

 private:
  absl::Status SetOptions(std::string_view text);
  absl::Status ApplyBase(const Record& record);
  absl::Status Remove(const Record& record);
  absl::Status Follow(const Ledger::Swap& swap);
  Sample SampleOf(uint32_t entry);
  std::vector<Sample> CountedSamples();
  void AddKeptLessons(const Ledger& from);
  absl::StatusOr<std::unique_ptr<State>> Replayed(
      std::span<const Record> added, const std::stop_token& stop) const;
  absl::StatusOr<std::unique_ptr<State>> Compacted(
      std::span<const Record> added) const;
  absl::Status ShedLessons();
  absl::Status Retire(std::span<const Removal> removals);
  uint64_t MemoryBytes(bool personal) const;
  double Excess(bool personal) const;

  ModelOptions options_;
  uint64_t options_hash_ = 0;
  bool has_base_ = false;
  Ledger ledger_;
  std::unique_ptr<Model> model_;
  uint32_t format_version_ = kFormatVersion;
  uint64_t retired_ = 0;
  // Of the lessons that have been subtracted or removed since the base.
  uint64_t wasted_bytes_ = 0;
  Position position_;
  bool replay_requested_ = false;
  // Whether the model follows the ledger. Otherwise a replay is to come.
  bool following_ = false;
};

// Fails if a lesson's bytes have changed since it was entered.
absl::Status Verify(const Ledger::Entry& entry);

}  // namespace tamis

#endif  // TAMIS_STORE_STATE_H_
