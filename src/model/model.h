#ifndef TAMIS_MODEL_MODEL_H_
#define TAMIS_MODEL_MODEL_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/copies.h"
#include "model/label_history.h"
#include "model/learner.h"
#include "model/reports.h"
#include "model/rules.h"
#include "tamis/options.h"

namespace tamis {

class Assistant;
class CorrectedLearner;
class PersonalLayers;
class Weights;

// Ties together a learner of any kind, its labels, what users have taught for
// themselves, and the rules for its verdicts. It does no I/O. Const methods are
// thread-safe, and need a Prepare() after any change.
class Model {
 public:
  explicit Model(const ModelOptions& options);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Learns a set of lessons into a new model, and fills in their traces. The
  // result does not depend on their order. If it is stopped, the model is
  // unusable. `options.held_out` is not used.
  void Fit(std::span<Sample> samples, FitOptions options);

  // Makes a new model the same as one that saved `fit` as its Part::kFit, from
  // all the lessons that count. It returns false if these do not agree.
  bool Restore(std::span<Sample> samples, Decoder* fit);
  // Whether a lesson's stored trace is safe to use.
  bool Accepts(const Sample& sample) const;

  // Learns one more lesson and fills in its trace. One that has been learned
  // and subtracted does exactly what it did before.
  void Add(Sample sample);
  void Subtract(Sample sample);

  void Prepare(const ModelOptions& options,
               std::span<const LabelHistory> history);

  // Together these spare Decide() most waiting for memory. The first may set a
  // value for each of many documents' keys, which is valid until the model
  // changes. The second asks for what one document will need.
  void LookUp(std::span<const uint32_t> keys, uint32_t* found) const;
  void Prefetch(const Features& features) const;

  Grounds Decide(const Features& features, Result* result) const;
  // `names` has the names of the keys in `features`.
  Explanation Explain(const Features& features,
                      std::span<const std::string> names) const;

  // None unless the model has lessons of ham and spam.
  std::optional<SpamLeads> SpamLeadsOf(const SparseVector& vector) const;

  // Whether the model, without a lesson, was clearly for another label.
  bool Disputes(const Trace& trace) const;

  // Fills in what needs neither the ledger nor much time.
  void Describe(ModelInfo* info) const;

  const LabelBook& labels() const { return labels_; }
  const Reports& reports() const { return reports_; }
  bool trusts_only_probes() const { return only_probes_; }
  // Whether only a replay can bring it in line with its lessons and options.
  bool is_stale() const { return stale_; }

  TableSize SharedSize() const;
  TableSize PersonalSize() const;
  uint64_t Digest() const;

  // As in Tables. Loading returns false if the bytes are too few.
  void Save(Part part, Encoder* out) const;
  bool Load(Part part, Decoder* in);
  std::vector<KeyIndex*> GrowingIndexes();

 private:
  Experience experience() const;
  void Score(const Features& features, Scores* scores) const;
  void Note(const Sample& sample, const Scores& held_out,
            std::span<const uint32_t> active) const;
  void Learn(Sample sample);
  void MakeAssistant();
  void ApplyToAssistant(Sample sample, int sign);
  bool Count(const Sample& sample, int sign);
  void Apply(const Sample& sample, int sign);

  const ModelOptions options_;  // As they were when the model was made.
  const bool keeps_copies_;
  const double disputed_lead_;
  const double full_resemblance_;  // As in FlagPolicy.

  LabelBook labels_;
  HeldOut held_out_;
  std::unique_ptr<Learner> learner_;
  CorrectedLearner* corrected_ = nullptr;     // The same, if it is that kind.
  std::vector<KeyIndex*> counts_;             // The indexes of other kinds.
  std::unique_ptr<PersonalLayers> personal_;  // Null unless it is per-user.
  Copies copies_;
  Reports reports_;
  std::vector<Tables*> tables_;  // These four, in the order of saving.
  // Null unless the last replay had lessons of a starter or unlabelled texts.
  std::unique_ptr<Assistant> assistant_;
  uint64_t unlabelled_ = 0;
  // How many of those two sorts have come or gone since that replay.
  uint64_t assistant_changes_ = 0;
  // From the last replay: by label number, and for which option `priors`.
  Array<LabelRecord> records_;
  uint64_t records_priors_ = 0;

  // From Prepare().
  const Weights* weights_ = nullptr;  // Those that LookUp() is for.
  bool only_probes_ = false;
  bool stale_ = false;
  std::string one_sided_;
  Rules rules_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_MODEL_H_
