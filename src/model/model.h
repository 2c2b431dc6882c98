#ifndef TAMIS_MODEL_MODEL_H_
#define TAMIS_MODEL_MODEL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/calibrator.h"
#include "model/learner.h"
#include "tamis/options.h"

namespace tamis {

// A learner of any kind, with named labels and a calibrator. It does no I/O.
// Const methods are thread-safe, and need a Prepare() after any change.
class Model {
 public:
  struct Pupil {
    std::string_view label;
    Features features;
    Trace* trace;
  };

  // The best and second best of some labels.
  struct Leaders {
    uint32_t first = 0, second = 0;
    double lead = 0;
  };

  explicit Model(const ModelOptions& options);

  // Labels are numbered in order of arrival, and stay until the next model.
  uint32_t AddLabel(std::string_view name);
  const std::vector<std::string>& labels() const { return labels_; }

  // Learns one more lesson, and fills in its trace.
  void Learn(const Pupil& pupil, int streak = 0);

  // Adds (sign 1) or subtracts (sign -1) a lesson as it was once learned.
  void Apply(const Pupil& pupil, int sign);

  // Learns a set of lessons into an empty model, in the given order, which
  // should mix the labels. Stops, with the model unusable, when `proceed` says
  // so; its argument is how many lessons have been counted.
  bool Fit(size_t count, uint64_t features,
           const std::function<Pupil(size_t)>& pupil,
           const std::function<bool(size_t)>& proceed);

  void Prepare();

  // The numbers of the labels that have shared lessons, by name.
  const std::vector<uint32_t>& active() const { return active_; }

  // Scores with the learned label frequencies, where the kind uses them.
  void Score(const Features& features, Scores* scores) const;

  // REQUIRES: `labels` is not empty. Ties go to the earlier.
  static Leaders Lead(const Scores& scores, std::span<const uint32_t> labels);

  const Learner& learner() const { return *learner_; }
  const Calibrator& calibrator() const { return calibrator_; }

  uint64_t Digest() const;

  void Save(Encoder* out) const;
  // The decoder's bytes must outlive the model. REQUIRES: it is new.
  void Load(Decoder* in);

 private:
  void Study(const Pupil& pupil, const Learner::Pass& pass, bool calibrate);
  void FindActive();
  void AddPriors(Scores* scores) const;

  std::unique_ptr<Learner> learner_;
  Calibrator calibrator_;
  uint64_t max_memory_;
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<uint32_t> by_name_;
  std::vector<uint32_t> active_;
  Scores before_;  // Study()'s.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_MODEL_H_
