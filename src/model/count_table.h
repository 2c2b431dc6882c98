#ifndef TAMIS_MODEL_COUNT_TABLE_H_
#define TAMIS_MODEL_COUNT_TABLE_H_

#include <bit>
#include <cstdint>
#include <span>

#include "model/key_index.h"
#include "model/sample.h"
#include "util/array.h"

namespace tamis {

// Sums wrap around, so that taking an amount away always undoes adding it.
inline int32_t WrappedSum(int32_t sum, int64_t amount) {
  return static_cast<int32_t>(sum + amount);
}

// For each feature, a row with an entry for each label that has met it: the sum
// of the lessons' counts and steps. Sums wrap around, so subtracting a lesson
// always undoes adding it.
//
// Const methods are thread-safe.
class CountTable {
 public:
  struct Entry {
    // The textbook kinds take no steps. Their counts are sums of lessons'
    // weights, whose fractions and highest bits lie in `steps`.
    uint64_t weight() const {
      return std::rotl(uint64_t{static_cast<uint32_t>(steps)} << 32 | count,
                       kWeightBits);
    }
    void set_weight(uint64_t weight) {
      const uint64_t bits = std::rotr(weight, kWeightBits);
      count = static_cast<uint32_t>(bits);
      steps = static_cast<int32_t>(bits >> 32);
    }

    uint16_t label;
    uint16_t row_size : 15;  // These two are set in a row's first entry.
    uint16_t section : 1;
    uint32_t count;
    int32_t steps;
  };
  using Row = std::span<const Entry>;  // Empty for an unknown feature.

  // What a lesson adds to the row of each feature in one of its sections.
  struct Change {
    std::span<const uint32_t> labels;
    int section;
    int sign;
    const Trace* trace = nullptr;  // Its steps, if any.
    bool counted = true;           // If not, only the steps are added.
    // For the textbook kinds: the lesson's weight, and how often it has each
    // key, if not once.
    uint64_t weight = 0;
    std::span<const uint32_t> counts;
  };

  CountTable() : entries_(1) {}

  // The values of `index` are places in `entries`, whose first is an empty row.
  // Features may share a row, so this table is only ever read.
  CountTable(KeyIndex index, Array<Entry> entries)
      : index_(std::move(index)), entries_(std::move(entries)) {}

  static uint32_t Total(Row row);

  // Adds a change to a row that is being put together in `room`, and returns
  // its new size. `count` is that of its key in `change.counts`.
  // REQUIRES: there is room for each label and rival.
  static size_t AddTo(const Change& change, uint32_t count, Entry* room,
                      size_t size);

  // The rows of `keys`. They are valid until the table changes, or this thread
  // calls Find() or Add() again. A feature that is not here has its row in
  // `under`, if that is given.
  std::span<const Row> Find(std::span<const uint32_t> keys,
                            const CountTable* under = nullptr) const;

  // Makes the change, and returns the new rows as Find() does. A feature that
  // is new here starts with its row in `under`.
  std::span<const Row> Add(std::span<const uint32_t> keys, const Change& change,
                           const CountTable* under = nullptr);

  // By how many the features with a count have grown through Add().
  int64_t growth() const { return growth_; }

  const KeyIndex& index() const { return index_; }
  KeyIndex* mutable_index() { return &index_; }
  size_t entry_count() const { return entries_.size(); }
  Row RowAt(uint32_t place) const {
    return {&entries_[place], entries_[place].row_size};
  }

  // What the features with a count need, if they are like all that were met.
  uint64_t MemoryBytes() const;

  // What it takes now, with the rows that have fallen to zero.
  uint64_t bytes() const {
    return index_.bytes() + entries_.values().size_bytes();
  }

  // The sum of a hash of each entry that is not all zeros, leaving out the
  // features that `over` has.
  uint64_t Digest(std::span<const uint64_t> label_hashes,
                  const CountTable& over = {}) const;

  void Save(Encoder* out) const;
  // The decoder's bytes must outlive the table.
  void Load(Decoder* in);

 private:
  KeyIndex index_;
  // A row has room up to the next power of two, and moves when that is full.
  Array<Entry> entries_;
  int64_t growth_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_COUNT_TABLE_H_
