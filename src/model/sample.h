// What goes into a model and what comes out of it.

#ifndef TAMIS_MODEL_SAMPLE_H_
#define TAMIS_MODEL_SAMPLE_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/sparse_vector.h"

namespace tamis {

// Labels keep their numbers until the next replay, even with no lessons left.
inline constexpr size_t kMaxLabelNumbers = 4000;
inline constexpr uint32_t kNoLabel = UINT32_MAX;

// A document as a model sees it.
struct Features {
  SparseVector vector;
  std::string_view row;   // For a table: see row.h.
  std::string_view user;  // Empty unless a personal layer is meant.
  // What Model::LookUp() has found for each key, if it has been called.
  const uint32_t* found = nullptr;
};

// Weight that moves from `rival` to a lesson's own label, on each feature of
// one section.
struct Step {
  static constexpr int32_t kOne = 1 << 14;

  int32_t amount;  // 0 marks a free place in a Trace.
  uint16_t rival;
  uint16_t section;
};

// What learning a lesson did beyond counting it. With this it can be subtracted
// exactly, or added again. Part of the stored format.
struct Trace {
  enum class Stage : uint8_t {
    kUnlearned,
    // Early in a replay, where it met a much weaker model than the final one.
    kFittedEarly,
    kFitted,
    kLive,  // After the replay.
  };

  bool fitted() const {
    return stage == Stage::kFittedEarly || stage == Stage::kFitted;
  }

  std::array<Step, 4> steps{};
  // How a model without the lesson scored it, as bins of a LeadHistogram:
  // the best label's lead, negative if that label was wrong; and for a lesson
  // of the flagged label, that label's discounted lead and its headers' lead.
  int8_t lead = 0, discounted_lead = 0, header_lead = 0;
  Stage stage = Stage::kUnlearned;
};

// A lesson as a model sees it.
struct Sample {
  std::string_view label_name;
  uint64_t content = 0;  // A hash of the document.
  Features features;
  Trace* trace = nullptr;
  uint32_t label = 0;  // The model's number for the name, which it fills in.
};

struct Scores {
  // By label number, in natural log units, without the prior.
  std::vector<double> values;
  // What a message's headers alone give. Empty if there are none.
  std::vector<double> header_values;
  size_t familiar = 0;  // How many of the document's features have weights.
  // The share of its features, weighted by rarity, that lessons of the flagged
  // label have had.
  double resemblance = 1;
  std::vector<std::string> warnings;  // As in Result.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_SAMPLE_H_
