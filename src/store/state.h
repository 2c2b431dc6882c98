#ifndef TAMIS_STORE_STATE_H_
#define TAMIS_STORE_STATE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "model/judge.h"
#include "model/model.h"
#include "store/ledger.h"
#include "store/schedule.h"

namespace tamis {

// Adding or removing more bytes of lessons than this as events would keep other
// writers and every reader of the log waiting.
inline constexpr uint64_t kMaxEventBytes = uint64_t{4} << 20;

// How far a model has followed a shared log. The payload of a kPosition record.
struct Position {
  bool shared() const { return stream != 0; }

  uint64_t stream = 0;  // Tells one shared log from another.
  uint64_t serial = 0;  // Of the last entry taken.
  uint64_t replay = 0;  // 1 if that entry asked every machine to replay afresh.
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

  // Call after a run of Apply(), before any use of model() or judge().
  void Prepare();

  // A new state with the same lessons and those in `added`, fitted as the
  // schedule says or `afresh`. It retires what does not fit the limits, and its
  // ledger has no gone entries.
  absl::StatusOr<std::unique_ptr<State>> Replay(
      std::span<const Record> added, bool afresh,
      const std::stop_token& stop) const;

  // The payload of the kBase record that follows this state's kept lessons.
  std::string EncodeBase() const;

  bool IsOverLimit() const;
  // The next lessons to retire, while the model is over a limit.
  std::vector<Removal> Overflow() const;

  bool has_base() const { return has_base_; }
  const ModelOptions& options() const { return options_; }
  // Changes whenever options() does.
  uint64_t options_hash() const { return options_hash_; }
  const Ledger& ledger() const { return ledger_; }
  const Schedule& schedule() const { return schedule_; }
  const Model& model() const { return *model_; }
  const Judge& judge() const { return judge_; }
  uint64_t retired() const { return retired_; }
  const Position& position() const { return position_; }
  void SetPosition(const Position& position) { position_ = position; }
  // Whether a shared log has asked for a replay that this state has not had.
  bool replay_requested() const { return replay_requested_; }

  // Moves each kept lesson to where `copy` puts it.
  void Relocate(const std::function<Record(const Record&)>& copy);

  // As in Ledger. The decoder's bytes must outlive the state.
  void Save(const std::function<uint64_t(uint32_t)>& place, Encoder* out) const;
  absl::Status Load(const std::function<Record(uint64_t)>& locate, Decoder* in);

 private:
  absl::Status SetOptions(std::string_view text);
  absl::Status ApplyBase(std::string_view payload);
  absl::Status Remove(const Record& record);
  absl::Status Follow(const Ledger::Swap& swap);
  Model::Pupil PupilOf(uint32_t entry);
  void MixLayers();
  absl::StatusOr<uint64_t> FitFrom(const Ledger& lessons,
                                   const std::stop_token& stop);

  ModelOptions options_;
  uint64_t options_hash_ = 0;
  bool has_base_ = false;
  Ledger ledger_;
  Schedule schedule_;
  std::unique_ptr<Model> model_;
  Judge judge_;
  uint64_t retired_ = 0;
  Position position_;
  bool replay_requested_ = false;
};

// Fails if a lesson's bytes have changed since it was entered.
absl::Status Verify(const Ledger::Entry& entry);

}  // namespace tamis

#endif  // TAMIS_STORE_STATE_H_
