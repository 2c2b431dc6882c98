// What a model's tables take in memory, worked out from its lessons.

#ifndef TAMIS_MODEL_FOOTPRINT_H_
#define TAMIS_MODEL_FOOTPRINT_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "model/sample.h"
#include "tamis/options.h"

namespace tamis {

// What the corrected kind needs for a feature that so many lessons have: its
// key and weights and, unless a single lesson has it, a place for the label of
// each lesson and for one rival.
constexpr uint64_t FeatureBytes(uint64_t lessons, uint64_t labels) {
  return 20 + (lessons < 2 ? 0 : 16 * std::min(2 * lessons, labels));
}

// What the other kinds need for a feature or a category, and for each label
// that has it; and for a label's numbers in one column.
inline constexpr uint64_t kKeyBytes = 12, kCountBytes = 12;
inline constexpr uint64_t kCategoryCountBytes = 24, kMomentsBytes = 240;
constexpr uint64_t BytesOfCategory(std::string_view spelling) {
  return 128 + 2 * spelling.size();
}

// A user's tables grow in leaps, and small ones are on the heap, which keeps
// the blocks that they outgrow. So a personal layer takes this many times what
// its rows need, and this much more.
inline constexpr uint64_t kLayerSlack = 2, kLayerBytes = 512;

// Estimates the size of the tables for a growing set of lessons, from a
// sample of their features.
class Footprint {
 public:
  // `labels` is how many the lessons have. The estimate is within about 1% by
  // the time that it reaches `limit`. `options` must outlive it.
  Footprint(const ModelOptions& options, size_t labels, uint64_t limit);

  // No more than this is needed for lessons of so many bytes.
  uint64_t AtMost(uint64_t lesson_bytes) const;

  void Add(const Sample& lesson);
  uint64_t bytes() const { return sampled_bytes_ << sampling_bits_; }

 private:
  struct Column {
    double cells = 0, numbers = 0;
  };

  bool IsSampled(uint64_t hash) const;
  void AddOnce(uint64_t hash, uint64_t bytes);
  void AddPersonal(const Sample& lesson);
  void AddRow(const Sample& lesson, uint64_t label_hash);

  const ModelOptions& options_;
  const size_t labels_;
  const int sampling_bits_;  // One feature in 2 to this power is looked at.
  uint64_t sampled_bytes_ = 0;
  absl::flat_hash_map<uint32_t, uint32_t> lessons_by_key_;
  absl::flat_hash_set<uint64_t> met_;
  absl::flat_hash_map<std::string, Column> columns_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_FOOTPRINT_H_
