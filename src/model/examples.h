#ifndef TAMIS_MODEL_EXAMPLES_H_
#define TAMIS_MODEL_EXAMPLES_H_

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "model/recipe.h"
#include "model/sample.h"
#include "util/array.h"

namespace tamis {

// The shared lessons as a replay meets them. Their order comes from hashes, so
// it mixes the labels and depends on nothing but the set of lessons.
class Examples {
 public:
  // Gives the lessons new traces. They must have their labels' numbers, and
  // outlive this. With a `tuning`, equal documents become one example, which is
  // held out as a whole. Otherwise each lesson is an example.
  Examples(std::span<const Sample> lessons, const Tuning* tuning,
           bool uses_probes);

  std::span<const Sample> all() const { return examples_.values(); }

  // The lessons that an example stands for, as places in `lessons`.
  std::span<const uint32_t> LessonsOf(size_t example) const;

  // The median weight of a distinct document.
  uint64_t typical_weight() const { return typical_weight_; }

  // LabelRecord::emphasis, by label number.
  double EmphasisOf(uint32_t label) const {
    return label < emphases_.size() ? emphases_[label] : 0;
  }

  // Whether only the probes are to be calibrated on; see probes.h.
  bool only_probes() const { return only_probes_; }

  // Call after fitting. It gives each example's trace to the lessons that have
  // its labels.
  void ShareTraces() const;

 private:
  // The lessons of one example, as a stretch of order_.
  struct Group {
    uint32_t first, size;
    uint64_t fingerprint, weight = 0;
  };

  void Sort(bool by_document);
  void FindEmphases();
  void Arrange(bool uses_probes);
  void AddExample(const Group& group, const Tuning& tuning);

  const std::span<const Sample> lessons_;
  std::vector<uint32_t> order_;
  std::vector<Group> groups_;  // One for each example.
  Array<Sample> examples_;
  std::deque<std::vector<uint32_t>>
      labels_;  // Of examples whose copies differ.
  bool only_probes_ = false;
  uint64_t typical_weight_ = kUnitWeight;
  std::vector<double> emphases_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_EXAMPLES_H_
