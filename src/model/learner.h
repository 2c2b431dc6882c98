#ifndef TAMIS_MODEL_LEARNER_H_
#define TAMIS_MODEL_LEARNER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "model/sample.h"
#include "tamis/result.h"
#include "util/coding.h"
#include "util/rw_lock.h"

namespace tamis {

struct FitOptions {
  uint64_t max_memory = UINT64_MAX;
  std::stop_token stop;
  // Told how lessons score in a model that lacks them. A later call for a
  // lesson replaces an earlier one.
  std::function<void(const Sample&, Scores*)> held_out = [](const Sample&,
                                                            Scores*) {};
};

// Asks why a document's `label` leads its `rival`.
struct Question {
  Features features;
  std::span<const std::string> names;  // Of the vector's keys.
  uint32_t label = 0, rival = 0;
  std::span<const uint32_t> labels;  // Those to report, in order.
  bool headers_only = false;         // The verdict has set the body aside.
};

// Where a model is saved to, or loaded from. What is `fitted` is large and
// stays the same from one replay to the next, so it need not be written again.
template <typename Coder>
struct Parts {
  bool for_learning() const { return fitted_rest != nullptr; }

  // What scoring reads.
  Coder* fitted;
  Coder* changing;
  // What only learning needs. Without these two, it is left out.
  Coder* fitted_rest = nullptr;
  Coder* changing_rest = nullptr;
};

// The arithmetic of one kind of model. Labels are numbers from 0. Const methods
// are thread-safe, and need a Prepare() after any change.
class Learner {
 public:
  virtual ~Learner() = default;

  // By label number.
  const std::vector<uint64_t>& lessons() const { return lessons_; }

  virtual void AddLabel(bool /*flagged*/) { lessons_.push_back(0); }

  // Whether the label frequencies are to be added to the scores.
  virtual bool uses_priors() const { return true; }

  // Learns a set of lessons, whose order should mix the labels, and fills in
  // their steps. Returns how many of them fit the memory. Unless that is all of
  // them, and it was not stopped, the learner is unusable.
  // REQUIRES: it has their labels and no others, and no lesson.
  virtual size_t Fit(std::span<const Sample> samples,
                     const FitOptions& options);

  // What Fit() has settled beyond the lessons' steps. Given that and the fitted
  // lessons that are left, Restore() makes the same learner again.
  virtual void SaveFit(Encoder* /*out*/) const {}
  virtual bool Restore(std::span<const Sample> samples, Decoder* fit);

  // Learns one more lesson, and fills in its steps.
  virtual void Learn(const Sample& sample) { Apply(sample, 1); }

  // Adds (sign 1) or subtracts (sign -1) a lesson as it was once learned.
  virtual void Apply(const Sample& sample, int sign) = 0;

  virtual void Prepare() {}

  // Lets large tables that are nearly full grow now. Const methods may run
  // meanwhile under `readers`, which is taken only to put a table in place.
  virtual void MakeRoom(RwLock* /*readers*/) {}

  // Together these spare Score() most waiting for memory. The first may set a
  // value for each of many documents' keys, which is valid until the learner
  // changes. The second asks for what one document will need.
  virtual void LookUp(std::span<const uint32_t> /*keys*/,
                      uint32_t* /*found*/) const {}
  virtual void Prefetch(const Features& /*features*/) const {}

  // Values of labels without lessons are unspecified.
  virtual void Score(const Features& features, Scores* scores) const = 0;

  // Adds each feature's share of the lead.
  virtual void Explain(const Question& question,
                       Explanation* explanation) const = 0;

  // Sets `features` and, for a table, the columns.
  virtual void Describe(ModelInfo* info) const = 0;
  // What its features need once they are fitted, and what they take now.
  virtual uint64_t MemoryBytes() const = 0;
  virtual uint64_t AllocatedBytes() const { return MemoryBytes(); }

  // Does not depend on the labels' numbers, only on their hashes.
  virtual uint64_t Digest(std::span<const uint64_t> label_hashes) const = 0;

  virtual void Save(const Parts<Encoder>& out) const;
  // REQUIRES: the labels have been added, and no lesson.
  virtual void Load(const Parts<Decoder>& in);

 protected:
  void CountLesson(uint32_t label, int sign) {
    lessons_[label] += static_cast<uint64_t>(sign);
  }

 private:
  std::vector<uint64_t> lessons_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_LEARNER_H_
