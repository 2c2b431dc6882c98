#ifndef TAMIS_STORE_STATE_H_
#define TAMIS_STORE_STATE_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "model/model.h"
#include "store/ledger.h"

namespace tamis {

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
  // Does what a kRetire record does.
  absl::Status Retire(std::span<const Removal> removals);

  // Call after a run of Apply(), before any use of model().
  void Prepare();

  // As in Tables. The writer may replace them with larger copies.
  std::vector<KeyIndex*> GrowingIndexes() { return model_->GrowingIndexes(); }

  // From now on only the ledger changes, which is all that a replay needs.
  void AwaitReplay();

  // A state with the same options and lessons, and no base. Such a state keeps
  // only its ledger, and may use the next four methods; see replay.h.
  std::unique_ptr<State> WithoutBase() const;
  void Reserve(size_t lessons) { ledger_.Reserve(lessons); }
  void DropRemoved();
  void RaiseMemoryLimit(uint64_t bytes);
  // Makes the base, by the current recipe, and prepares the model.
  absl::Status Fit(const FitOptions& options);

  // The payload of the kBase record that follows this state's kept lessons.
  std::string EncodeBase() const;

  bool has_base() const { return has_base_; }
  // Whether the model follows the ledger. Otherwise a replay is to come.
  bool following() const { return following_; }
  const ModelOptions& options() const { return options_; }
  // Changes whenever options() does.
  uint64_t options_hash() const { return options_hash_; }
  const Ledger& ledger() const { return ledger_; }
  const Model& model() const { return *model_; }
  uint64_t retired() const { return retired_; }
  // Of the lessons that have stopped counting since the base.
  uint64_t wasted_bytes() const { return wasted_bytes_; }
  const Position& position() const { return position_; }
  void SetPosition(const Position& position) { position_ = position; }
  // Whether a shared log has asked for a replay that this state has not had.
  bool replay_requested() const { return replay_requested_; }

  // That of the log which the lessons were last replayed from.
  uint32_t format_version() const { return format_version_; }

  // Moves each kept lesson to where `copy` puts it.
  void Relocate(const std::function<Record(const Record&)>& copy);

  // The decoder for each Part, in their order. Those that only learning needs
  // may be null; the loaded state then has no ledger, and must not be changed.
  using Decoders = std::array<Decoder*, kSavedParts>;

  // `place` and `locate` are as in Ledger. The decoders' bytes must outlive the
  // state. REQUIRES for loading: the state is new.
  void Save(Part part, const std::function<uint64_t(uint32_t)>& place,
            Encoder* out) const;
  absl::Status Load(const Decoders& parts,
                    const std::function<Record(uint64_t)>& locate);
  absl::Status LoadFormat2Weights(Decoder* in);

 private:
  absl::Status ApplyOptions(std::string_view text);
  void SetOptions(ModelOptions options);
  absl::Status ApplyLesson(const Record& record);
  absl::Status ApplyBase(const Record& record);
  absl::Status Follow(const Ledger::Swap& swap);
  Sample SampleOf(uint32_t entry);
  Array<Sample> CountedSamples();
  absl::Status LoadOptions(Decoder* in);
  absl::Status LoadHistory(Decoder* in);

  ModelOptions options_;
  uint64_t options_hash_ = 0;
  bool has_base_ = false;
  bool following_ = false;
  Ledger ledger_;
  std::unique_ptr<Model> model_;
  uint32_t format_version_ = kFormatVersion;
  uint64_t retired_ = 0;
  uint64_t wasted_bytes_ = 0;
  Position position_;
  bool replay_requested_ = false;
};

}  // namespace tamis

#endif  // TAMIS_STORE_STATE_H_
