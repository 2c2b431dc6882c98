#ifndef TAMIS_MODEL_COUNT_LEARNER_H_
#define TAMIS_MODEL_COUNT_LEARNER_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "model/count_table.h"
#include "model/learner.h"

namespace tamis {

// What the kinds for text and mail share: the count table and its totals.
class CountLearner : public Learner {
 public:
  void AddLabel() override;
  void Expect(uint64_t features) override { table_.Expect(features); }
  void Describe(ModelInfo* info) const override;
  uint64_t MemoryBytes() const override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  void Save(Encoder* out) const override;
  void Load(Decoder* in) override;

 protected:
  using Cell = CountTable::Cell;
  using Entry = CountTable::Entry;
  using Cells = std::span<const Cell* const>;

  // The cells of `keys`, valid until this thread's next call.
  static Cells Find(const CountTable& table, std::span<const uint32_t> keys);
  // The cells of `keys` for changing, valid until the next call.
  std::span<Cell* const> Open(CountTable* table,
                              std::span<const uint32_t> keys);

  // Adds or subtracts a lesson's counts in its opened cells.
  void Count(uint32_t label, const SparseVector& vector,
             std::span<Cell* const> cells, int sign);

  static uint64_t DigestOf(const CountTable& table,
                           std::span<const uint64_t> label_hashes);

  CountTable& table() { return table_; }
  const CountTable& table() const { return table_; }

  // The number of features seen, and the sum of a label's counts.
  uint64_t vocabulary(int section) const { return vocabulary_[section]; }
  uint64_t total(size_t label, int section) const {
    return totals_[label][section];
  }

 private:
  CountTable table_;
  std::array<uint64_t, kSections> vocabulary_{};
  std::vector<std::array<uint64_t, kSections>> totals_;
  std::vector<Cell*> opened_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_COUNT_LEARNER_H_
