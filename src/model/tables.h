#ifndef TAMIS_MODEL_TABLES_H_
#define TAMIS_MODEL_TABLES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/key_index.h"
#include "util/coding.h"

namespace tamis {

// The pieces in which a model is saved. Its *base* is large, and stays the same
// from one replay to the next. Its *delta* is what has changed since.
enum class Part {
  kBase,  // Scoring reads these three.
  kReports,
  kDelta,
  kBaseCounts,  // Only learning needs these two.
  kDeltaCounts,
  // What a replay has settled that the lessons' traces do not say. This is in
  // the log; the others are caches, or in a file of weights.
  kFit,
  // All of a file of weights of format 2, which is only ever loaded.
  kFormat2,
};
inline constexpr size_t kSavedParts = 5;  // The first ones.

struct TableSize {
  uint64_t needed = 0;  // After a replay of the same lessons.
  // Now. New lessons take more than a replay will leave them, and removed ones
  // leave rows behind.
  uint64_t allocated = 0;
};

// Something that a model keeps about its lessons.
class Tables {
 public:
  virtual ~Tables() = default;

  virtual void Save(Part part, Encoder* out) const = 0;
  // Parts are loaded in the order above, and their bytes must outlive the
  // tables. REQUIRES: the tables were new before the first.
  virtual void Load(Part part, Decoder* in) = 0;

  // Does not depend on the labels' numbers, only on their hashes.
  virtual uint64_t Digest(std::span<const uint64_t> label_hashes) const = 0;

  virtual TableSize Size() const = 0;

  // The indexes that the next lessons will add to.
  virtual std::vector<KeyIndex*> GrowingIndexes() { return {}; }
};

}  // namespace tamis

#endif  // TAMIS_MODEL_TABLES_H_
