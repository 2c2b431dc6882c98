#ifndef TAMIS_MODEL_WEIGHTS_H_
#define TAMIS_MODEL_WEIGHTS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/count_table.h"
#include "model/key_index.h"
#include "model/static_index.h"
#include "model/tables.h"
#include "util/array.h"

namespace tamis {

// Ready-made numbers for each feature and label, which scoring only adds up.
// Those of the features that have changed since the last replay lie in a small
// layer over the others. docs/format.md has the layout.
//
// Const methods are thread-safe.
class Weights {
 public:
  static constexpr int kOne = 256;     // A weight of 1.
  static constexpr int kOneTerm = 16;  // A feature that counts once.
  static constexpr int kMaxRarity = 63;

  struct Weight {
    uint16_t label;
    int16_t value;
  };

  // One feature. Labels that are not listed have 0.
  struct Row {
    void Clear() {
      rarity = 0;
      flagged = false;
      weights.clear();
    }

    int rarity = 0;        // 0 for a feature that is left out.
    bool flagged = false;  // Whether a spam lesson has it.
    std::vector<Weight> weights;
  };

  // Each feature is multiplied by its term weight, except in `familiar`.
  struct Sums {
    // Whole numbers. Those of the fitted labels may all be off by one amount.
    std::vector<double> weights;
    int64_t rarity = 0, flagged_rarity = 0;
    size_t familiar = 0;
  };

  Weights() = default;

  // Folds all of a replay's table, which has `labels` labels.
  Weights(const CountTable& counts, size_t labels,
          const std::function<void(CountTable::Row, Row*)>& fold);

  // Replaces the rows of `keys` with what fold(i, row) makes for keys[i].
  void Set(std::span<const uint32_t> keys,
           const std::function<void(size_t, Row*)>& fold);

  KeyIndex* growing_index() { return &changed_; }

  // Sets a handle for each key, which is valid until the weights change.
  void Find(std::span<const uint32_t> keys, uint32_t* handles) const;

  // Asks for the memory that Sum() will need.
  void Prefetch(std::span<const uint32_t> handles) const;

  // Sets `*sums`, for `labels` labels in all.
  void Sum(std::span<const uint32_t> handles,
           std::span<const int32_t> term_weights, size_t labels,
           Sums* sums) const;

  int Rarity(uint32_t handle) const;

  uint64_t bytes() const;

  // As in Tables, for Part::kBase and Part::kDelta.
  void Save(Part part, Encoder* out) const;
  void Load(Part part, Decoder* in);

 private:
  enum Layer { kFitted, kChanged };

  uint32_t Pack(const Row& row, Layer layer, uint32_t old_handle);
  const uint32_t* RowOf(uint32_t handle) const;

  uint64_t fitted_labels_ = 0;
  StaticIndex fitted_;  // These two give the handles.
  KeyIndex changed_;
  // By layer, the rows that do not fit into their handle.
  std::array<Array<uint32_t>, 2> rows_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_WEIGHTS_H_
