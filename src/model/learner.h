#ifndef TAMIS_MODEL_LEARNER_H_
#define TAMIS_MODEL_LEARNER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "model/sample.h"
#include "model/tables.h"
#include "tamis/result.h"

namespace tamis {

struct FitOptions {
  uint64_t spare_bytes = 0;  // Memory that may be spent on speed.
  std::stop_token stop;
  // Told how samples, given by their places, score in a model that lacks them.
  // A later call for a sample replaces an earlier one.
  std::function<void(size_t, Scores*)> held_out = [](size_t, Scores*) {};
};

// Asks why a document's `label` leads its `rival`.
struct Question {
  Features features;
  std::span<const std::string> names;  // Of the vector's keys.
  // For the corrected kind, kNoLabel is the average of the labels.
  uint32_t label = 0, rival = 0;
  std::span<const uint32_t> labels;  // Those to report, in order.
  bool headers_only = false;         // The verdict has set the body aside.
};

// The arithmetic of one kind of model. Labels are numbers from 0, as a
// LabelBook gives them. Const methods are thread-safe, and need a Prepare()
// after any change.
class Learner : public Tables {
 public:
  // Learns a set of lessons, whose order should mix the labels and have any
  // guesses last, and fills in their steps. If it is stopped, the learner is
  // unusable. REQUIRES: it has no lesson, and the book no other labels.
  virtual void Fit(std::span<const Sample> samples,
                   const FitOptions& options) = 0;

  // After loading Part::kFit, makes the same learner again from the fitted
  // lessons that are left. Returns false if they do not agree with that.
  virtual bool Restore(std::span<const Sample> samples) = 0;

  // Learns one more lesson, and fills in its steps.
  virtual void Learn(const Sample& sample) = 0;

  // Adds (sign 1) or subtracts (sign -1) a lesson as it was once learned.
  virtual void Apply(const Sample& sample, int sign) = 0;

  virtual void Prepare() = 0;
  // Whether it needs a replay to take in its lessons rightly.
  virtual bool stale() const { return false; }

  // Values of labels without lessons are unspecified.
  virtual void Score(const Features& features, Scores* scores) const = 0;

  // Adds each feature's share of the lead.
  virtual void Explain(const Question& question,
                       Explanation* explanation) const = 0;

  // Sets `features`, `expected_unfamiliar` and, for a table, the columns.
  virtual void Describe(ModelInfo* info) const = 0;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_LEARNER_H_
