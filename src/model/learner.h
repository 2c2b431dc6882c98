#ifndef TAMIS_MODEL_LEARNER_H_
#define TAMIS_MODEL_LEARNER_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/result.h"
#include "text/sparse_vector.h"
#include "util/coding.h"

namespace tamis {

// A document as a model sees it.
struct Features {
  SparseVector vector;
  std::string_view row;   // For a table: see row.h.
  std::string_view user;  // Empty unless a personal layer is meant.
};

// What learning a lesson did beyond counting it. With this it can be subtracted
// exactly, or added again. Part of the stored format.
struct Trace {
  static constexpr int16_t kUnscored = 0;

  // `step` of weight moved from `rival` to the lesson's label, on each feature
  // of a section. A step of 0 marks a free place.
  struct Correction {
    int32_t step;
    uint16_t rival;
    uint16_t section;
  };

  std::array<Correction, 4> corrections{};
  int16_t bin = kUnscored;  // Its score before it was learned: calibrator.h.
  uint16_t studied = 0;     // 1 once the rest is filled in.
};

struct Scores {
  // By label number, in natural log units, without the prior.
  std::vector<double> values;
  size_t familiar = 0;  // How many of the document's features were seen before.
};

// The arithmetic of one kind of model. Labels are numbers from 0. Const methods
// are thread-safe, and need a Prepare() after any change.
class Learner {
 public:
  // Where a lesson stands in a replay.
  struct Pass {
    int number = 0;
    int count = 0;        // 0 outside a replay.
    double progress = 0;  // Through all passes, from 0 to 1.
    // Outside a replay: how many lessons have just moved the model towards the
    // same label, with none of another label between them.
    int streak = 0;
  };

  virtual ~Learner() = default;

  // Shared lessons by label number.
  const std::vector<uint64_t>& lessons() const { return lessons_; }

  virtual void AddLabel() { lessons_.push_back(0); }

  // How often a replay goes over lessons that have `features` in all.
  virtual int PassCount(uint64_t /*features*/) const { return 1; }

  // About this many different features are coming.
  virtual void Expect(uint64_t /*features*/) {}

  // Whether Study() scores a lesson even when it is not asked to.
  virtual bool scores_anyway() const { return false; }

  // Whether the label frequencies are to be added to the scores.
  virtual bool uses_priors() const { return true; }

  virtual void Prepare() {}

  // Values of labels without lessons are unspecified.
  virtual void Score(const Features& features, Scores* scores) const = 0;

  // Learns a lesson, or goes over it again in a later pass. Sets `*before`, if
  // it is given, to the scores that the lesson had.
  virtual void Study(uint32_t label, const Features& features, const Pass& pass,
                     Trace* trace, Scores* before);

  // Adds (sign 1) or subtracts (sign -1) a lesson as it was once studied.
  virtual void Apply(uint32_t label, const Features& features,
                     const Trace& trace, int sign) = 0;

  // Fills in each feature's share of the lead of `label` over `rival`. `names`
  // has the names of the vector's keys; `order` has the labels to report.
  virtual void Explain(const Features& features,
                       std::span<const std::string> names, uint32_t label,
                       uint32_t rival, std::span<const uint32_t> order,
                       Explanation* explanation) const = 0;

  // Sets `features` and, for a table, the columns.
  virtual void Describe(ModelInfo* info) const = 0;
  virtual uint64_t MemoryBytes() const = 0;

  // Does not depend on the labels' numbers, only on their hashes.
  virtual uint64_t Digest(std::span<const uint64_t> label_hashes) const = 0;

  virtual void Save(Encoder* out) const { out->PutArray<uint64_t>(lessons_); }
  // REQUIRES: the labels have been added, and no lesson.
  virtual void Load(Decoder* in);

 protected:
  void CountLesson(uint32_t label, int sign) {
    lessons_[label] += static_cast<uint64_t>(sign);
  }

 private:
  std::vector<uint64_t> lessons_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_LEARNER_H_
