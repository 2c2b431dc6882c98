#ifndef TAMIS_MODEL_MODEL_H_
#define TAMIS_MODEL_MODEL_H_

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/learner.h"
#include "model/rules.h"
#include "tamis/options.h"

namespace tamis {

class PersonalLayers;

// How a label's shared lessons came, as far as their order tells anything.
struct LabelHistory {
  static constexpr size_t kRecentLessons = 200;

  std::string_view name;
  // Its part of the latest kRecentLessons, without those that were given
  // together with another label's.
  uint64_t recent = 0;
  bool resumed = false;  // Another label's lessons came after its first.
};

// A learner of any kind, with named labels, personal layers and the rules for
// its verdicts. It does no I/O. Const methods are thread-safe, and need a
// Prepare() after any change.
class Model {
 public:
  explicit Model(const ModelOptions& options);
  ~Model();

  // Learns a set of lessons into a new model, and fills in their traces. The
  // result does not depend on their order. Returns the share of the shared ones
  // that fit into `max_memory`; unless that is 1, the model is unusable.
  double Fit(std::vector<Sample> samples, uint64_t max_memory,
             const std::stop_token& stop);

  // Restore() makes a new model the same as this one, from what SaveFit() wrote
  // and all the lessons that count. It returns false if these do not agree.
  void SaveFit(Encoder* out) const;
  bool Restore(std::vector<Sample> samples, Decoder* fit);
  // Whether a stored trace is safe to use.
  bool Accepts(const Trace& trace) const;

  // Learns one more lesson and fills in its trace. One that has been learned
  // and subtracted does exactly what it did before.
  void Add(Sample sample);
  void Subtract(Sample sample);

  void MakeRoom(RwLock* readers);  // As in Learner.

  // Whether so much has changed that the lessons should be fitted again. That
  // is each time a fixed share has, so the total cost stays linear.
  bool NeedsReplay() const;
  // Whether a change of this many shared lessons at once should be fitted
  // straight away, in a model that keeps `others`.
  static bool IsBulk(uint64_t changed, uint64_t others);

  void Prepare(const ModelOptions& options,
               std::span<const LabelHistory> history);

  // These two are as in Learner.
  void LookUp(std::span<const uint32_t> keys, uint32_t* found) const {
    learner_->LookUp(keys, found);
  }
  void Prefetch(const Features& features) const {
    learner_->Prefetch(features);
  }
  Grounds Decide(const Features& features, Result* result) const;
  // `names` has the names of the keys in `features`.
  Explanation Explain(const Features& features,
                      std::span<const std::string> names) const;

  // Whether the model, without a lesson, was clearly for another label.
  bool Disputes(const Trace& trace) const;

  bool trusts_only_probes() const { return held_out_.only_probes; }

  // Fills in what needs neither the ledger nor much time.
  void Describe(ModelInfo* info) const;
  uint64_t shared_bytes() const { return learner_->MemoryBytes(); }
  uint64_t personal_bytes() const;
  // What the two take now. Lessons since the last replay take more than that
  // will leave them, and removed ones leave rows behind.
  uint64_t allocated_bytes() const;
  uint64_t Digest() const;

  void Save(const Parts<Encoder>& out) const;
  // The decoders' bytes must outlive the model. REQUIRES: it is new.
  void Load(const Parts<Decoder>& in);

 private:
  uint32_t AddLabel(std::string_view name);
  void SaveLabels(Encoder* out) const;
  bool LoadLabels(Decoder* in);
  std::vector<LabelState> ActiveLabels() const;
  void Score(const Features& features, Scores* scores) const;
  void AddPriors(Scores* scores) const;
  void NoteLeads(const Sample& sample, Scores* held_out) const;
  void Count(const Sample& sample, int sign);
  void Apply(const Sample& sample, int sign);
  std::string_view OneSidedLabel(std::span<const LabelHistory> history) const;

  const FlagPolicy policy_;
  // Strangers write mail, and could make theirs probes.
  const bool uses_probes_;
  const double early_share_;
  const double disputed_lead_;
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<PersonalLayers> personal_;  // Null unless it is per-user.

  // Labels are numbered in order of arrival, and stay until the next replay.
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<uint32_t> by_name_;
  // By label: the lessons that the last replay had, and how many still count.
  std::vector<uint64_t> fitted_, still_fitted_;
  uint64_t probes_ = 0;  // Among the shared lessons.
  HeldOut held_out_;

  // From Prepare().
  std::string one_sided_;
  Rules rules_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_MODEL_H_
