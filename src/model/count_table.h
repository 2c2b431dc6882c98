#ifndef TAMIS_MODEL_COUNT_TABLE_H_
#define TAMIS_MODEL_COUNT_TABLE_H_

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "util/coding.h"
#include "util/mapping.h"

namespace tamis {

// For each feature and label, a count and a correction weight. The weights of a
// feature add up to zero.
//
// It is two flat hash tables: a frozen one, used where it lies in a mapped
// snapshot, under one of the cells changed since. Saving folds them into one
// and drops the cells that have gone back to zero.
//
// Const methods are thread-safe.
class CountTable {
 public:
  struct Entry {
    uint32_t label;
    uint32_t count;
    int32_t weight;
  };

  // What is known of one feature. While only labels 0 and 1 are involved it is
  // all here, and a look-up costs one cache line. Otherwise the cell is "wide"
  // and points to a list of entries; read it with Entries().
  struct Cell {
    std::array<uint32_t, 2> count;
    int32_t weight;  // Of label 0, and the negative of label 1's.
  };

  // Room for Entries() to spell out a cell that is not wide.
  using Spare = std::array<Entry, 2>;

  // Sets cells[i] to the cell of keys[i], which is all zeros for an unseen key.
  // They are valid until the table changes.
  void Find(std::span<const uint32_t> keys, const Cell** cells) const;

  // Likewise, but for changing. They are valid until the next call.
  void Open(std::span<const uint32_t> keys, Cell** cells);

  // In the order of their labels. Some may be all zeros.
  std::span<const Entry> Entries(const Cell& cell, Spare* spare) const {
    if (IsWide(cell)) {
      const Entry* entries = cell.count[0] == kWideFrozen
                                 ? frozen_entries_.data()
                                 : entries_.data();
      return {entries + cell.count[1], static_cast<size_t>(cell.weight)};
    }
    (*spare)[0] = {0, cell.count[0], cell.weight};
    (*spare)[1] = {1, cell.count[1], Wrap(0, -int64_t{cell.weight})};
    return *spare;
  }

  // Entries() of many cells, without branches, and with their memory asked for.
  struct List {
    const Entry* entries;
    size_t size;  // At least 1.
    Spare spare;
  };
  void ListEntries(std::span<const Cell* const> cells, List* lists) const;

  // If not, every cell can be read as it is.
  bool has_wide_cells() const {
    return !entries_.empty() || !frozen_entries_.empty();
  }

  // Makes room for about this many cells in all, which spares growing step by
  // step.
  void Expect(uint64_t cells);

  // Whether any label has a count.
  bool Seen(const Cell& cell) const {
    return IsWide(cell) ? WideSeen(cell) : (cell.count[0] | cell.count[1]) != 0;
  }

  // Adds to the count of `label` and returns the new count.
  uint32_t AddCount(Cell* cell, uint32_t label, int64_t amount) {
    uint32_t& count = label < 2 && !IsWide(*cell)
                          ? cell->count[label]
                          : WideEntry(cell, label).count;
    return count += static_cast<uint32_t>(amount);
  }

  // Adds `sign` times `counts`, or 1 where there are none, to the cells' counts
  // of `label`. Returns by how many that has changed the cells that are Seen().
  int64_t AddCounts(std::span<Cell* const> cells, uint32_t label,
                    std::span<const uint32_t> counts, int sign);

  // Moves `step` of weight from `rival` to `label`.
  void MoveWeight(Cell* cell, uint32_t label, uint32_t rival, int32_t step) {
    if ((label | rival) < 2 && !IsWide(*cell)) {
      cell->weight = Wrap(cell->weight, label == 0 ? step : -step);
      return;
    }
    int32_t& gain = WideEntry(cell, label).weight;
    gain = Wrap(gain, step);
    int32_t& loss = WideEntry(cell, rival).weight;
    loss = Wrap(loss, -step);
  }

  // Visits each entry that is not all zeros.
  void ForEach(
      const std::function<void(uint32_t key, const Entry&)>& visit) const;

  // About what a saved table of `features` features like these would take.
  uint64_t BytesFor(uint64_t features) const;
  uint64_t cell_count() const { return frozen_size_ + size_; }

  void Save(Encoder* out) const;
  // The decoder's bytes must outlive the table. REQUIRES: the table is empty.
  void Load(Decoder* in);

 private:
  static constexpr size_t kSlots = 4;

  // One cache line. Slots fill in order, and key 0 marks a free one. A key
  // whose bucket is full goes to the next.
  struct alignas(64) Bucket {
    // Each sets `*cell` if it can, and returns 1 if the next bucket has to be
    // tried.
    size_t Find(uint32_t key, const Cell** cell) const;
    size_t Claim(uint32_t key, Cell** cell, size_t* size);

    std::array<uint32_t, kSlots> keys;
    std::array<Cell, kSlots> cells;
  };

  // In a wide cell, count[0] is one of these, count[1] the place of its first
  // entry and weight their number.
  static constexpr uint32_t kWideFrozen = 0xfffffffe;
  static constexpr uint32_t kWide = 0xffffffff;

  static bool IsWide(const Cell& cell) { return cell.count[0] >= kWideFrozen; }

  // Overflow wraps, so that subtracting always undoes adding.
  static int32_t Wrap(int32_t weight, int64_t step) {
    return static_cast<int32_t>(weight + step);
  }

  static bool Has(std::span<const Bucket> buckets, uint32_t key);
  // REQUIRES: the key is not there.
  static void Put(std::span<Bucket> buckets, uint32_t key, const Cell& value);
  template <typename Visit>
  void ForEachCell(Visit visit) const;

  bool WideSeen(const Cell& cell) const;
  Entry& WideEntry(Cell* cell, uint32_t label);
  void Relocate(Cell* cell, size_t room);
  void Reserve(size_t more);
  void Rehash(size_t buckets);

  std::span<const Bucket> frozen_;
  std::span<const Entry> frozen_entries_;
  uint64_t frozen_size_ = 0;

  Mapping memory_;
  std::span<Bucket> buckets_;
  size_t size_ = 0;
  // A list has room up to the next power of two, and moves when that is full.
  std::vector<Entry> entries_;
  uint64_t added_entries_ = 0;
  uint64_t shadowed_ = 0;  // Cells that are in both tables.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_COUNT_TABLE_H_
