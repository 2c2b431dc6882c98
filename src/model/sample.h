// What goes into a model and what comes out of it.

#ifndef TAMIS_MODEL_SAMPLE_H_
#define TAMIS_MODEL_SAMPLE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/sparse_vector.h"

namespace tamis {

// Labels keep their numbers until the next replay, even with no lessons left.
inline constexpr size_t kMaxLabelNumbers = 4000;
inline constexpr uint32_t kNoLabel = UINT32_MAX;

// A lesson's labels are kept as one string: in order, with this between them.
inline constexpr char kLabelSeparator = '\n';

// The weight of an ordinary lesson. Weights are whole numbers, so that
// subtracting a lesson leaves no residue.
inline constexpr int kWeightBits = 24;
inline constexpr uint64_t kUnitWeight = uint64_t{1} << kWeightBits;

// How many ordinary lessons a weight comes to.
template <typename Integer>
double InLessons(Integer weight) {
  return static_cast<double>(weight) / static_cast<double>(kUnitWeight);
}

// Who chose a lesson's labels. Part of the stored format.
enum class Origin : uint8_t {
  kPerson,
  kJob,      // A routine job.
  kStarter,  // The makers of a built-in model.
  kGuess,    // The model itself.
};

// A document as a model sees it.
struct Features {
  SparseVector vector;
  // For a table, its cells (text/row.h). For a message that comes with a user,
  // the bytes of its Signature (reports.h).
  std::string_view row;
  std::string_view user;  // Whose own lessons count too, if anyone's.
  // What Model::LookUp() has found for each key, if it has been called.
  const uint32_t* found = nullptr;
};

// Weight that moves from `rival` to one of a lesson's labels, on each feature
// of one section.
struct Step {
  static constexpr int32_t kOne = 1 << 14;

  int32_t amount;  // 0 marks a free place in a Trace.
  uint16_t rival;
  uint16_t section : 1;
  uint16_t gainer : 15;  // A place among the lesson's labels.
};

// What learning a lesson did beyond counting it. With this it can be subtracted
// exactly, or added again. Part of the stored format.
struct Trace {
  enum class Stage : uint8_t {
    kUnlearned,
    // In a replay, but its leads are not calibrated on: it came early and met a
    // weak model, or most copies of its document have another label.
    kFittedOnly,
    kFitted,
    kLive,     // After the replay.
    kLeftOut,  // The replay has put nothing of it into the tables.
  };

  static constexpr uint8_t kRepeated = 128;

  // A trace with no steps or leads.
  static Trace At(Stage stage, bool repeated = false) {
    Trace trace;
    trace.set_stage(stage);
    if (repeated) trace.marks |= kRepeated;
    return trace;
  }

  Stage stage() const { return static_cast<Stage>(marks % kRepeated); }
  void set_stage(Stage stage) {
    marks = (marks & kRepeated) | static_cast<uint8_t>(stage);
  }
  bool fitted() const {
    return stage() != Stage::kUnlearned && stage() != Stage::kLive;
  }
  // Whether the lesson is counted among the model's Copies.
  bool repeated() const { return marks >= kRepeated; }

  std::array<Step, 4> steps{};
  // How a model without the lesson scored it, as bins of a LeadHistogram:
  // the best label's lead, negative if that label was wrong; and for a lesson
  // of the flagged label, that label's discounted lead and its headers' lead.
  int8_t lead = 0, discounted_lead = 0, header_lead = 0;
  uint8_t marks = 0;  // The stage, and perhaps kRepeated.
};
static_assert(sizeof(Trace) == 36);

// A lesson as a model sees it.
struct Sample {
  bool personal() const { return !features.user.empty(); }

  std::string_view label_names;
  uint64_t content = 0;  // A hash of the document.
  Features features;
  Trace* trace = nullptr;
  uint64_t weight = kUnitWeight;
  int64_t time = 0;
  Origin origin = Origin::kPerson;
  bool contested = false;  // As in Lesson.

  // The model fills in the rest.

  // A sample that stands for several copies of a document is counted under the
  // labels of all of them. This many of the last are those of a minority.
  uint32_t outvoted = 0;
  float strength = 1;  // Scales the bounds of its steps; with 0 it takes none.
  std::span<const uint32_t> labels;  // Their numbers.

  std::span<const uint32_t> right_labels() const {
    return labels.first(labels.size() - outvoted);
  }
};

// All that the judge is told about a document.
struct Scores {
  enum class Report : uint8_t { kNone, kJunked, kRescued };

  // By label number, in natural log units.
  std::vector<double> values;
  // What a message's headers alone give. Empty if there are none.
  std::vector<double> header_values;
  size_t familiar = 0;  // How many of the document's features have weights.
  // How much it is like the lessons of the flagged label; see resemblance.h.
  double resemblance = 1;
  std::vector<std::string> warnings;  // As in Result.

  // If lessons repeat this very document: the share of the probabilities that
  // they decide, and how much of that goes to each label number.
  double copies_share = 0;
  std::vector<std::pair<uint32_t, double>> copies;

  Report report = Report::kNone;  // What its user has done with mail like it.
};

// The value of a label that a model in the making has no lesson of yet.
inline constexpr double kNoScore = -1e30;

// As Result::unfamiliar.
inline double UnfamiliarShare(const Features& features, const Scores& scores) {
  const size_t size = features.vector.keys.size();
  return static_cast<double>(size - std::min(size, scores.familiar)) /
         static_cast<double>(std::max<size_t>(size, 1));
}

}  // namespace tamis

#endif  // TAMIS_MODEL_SAMPLE_H_
