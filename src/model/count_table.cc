#include "model/count_table.h"

#include <algorithm>
#include <bit>

namespace tamis {
namespace {

constexpr CountTable::Cell kUnseen = {};

// Cells for each bucket of four. Fuller buckets overflow, which costs a second
// cache line and a mispredicted branch.
constexpr double kSavedLoad = 2.2;
constexpr double kMaxLoad = 2.6;

// Far enough to cover the latency of memory.
constexpr size_t kPrefetchDistance = 32;

// The order of buckets is the same in tables of any size, so copying from one
// to another is sequential.
size_t Home(uint32_t key, size_t buckets) {
  return uint64_t{key * 0x9e3779b1U} * buckets >> 32;
}

// Calls use(i) for each key, some time after asking for its bucket.
template <typename Bucket, typename Use>
void WithPrefetch(std::span<Bucket> buckets, std::span<const uint32_t> keys,
                  Use use) {
  const auto prefetch = [&](size_t i) {
    __builtin_prefetch(&buckets[Home(keys[i], buckets.size())]);
  };
  const size_t lead = std::min(kPrefetchDistance, keys.size());
  for (size_t i = 0; i < lead; ++i) prefetch(i);
  for (size_t i = lead; i < keys.size(); ++i) {
    prefetch(i);
    use(i - lead);
  }
  for (size_t i = keys.size() - lead; i < keys.size(); ++i) use(i);
}

// The slot that holds `key` if any does. Counting spares a branch for each.
size_t SlotOf(const std::array<uint32_t, 4>& keys, uint32_t key) {
  return size_t{keys[1] == key} + 2 * size_t{keys[2] == key} +
         3 * size_t{keys[3] == key};
}

bool IsZero(const CountTable::Entry& entry) {
  return entry.count == 0 && entry.weight == 0;
}

}  // namespace

inline const CountTable::Cell* CountTable::Probe(
    std::span<const Bucket> buckets, uint32_t key) {
  for (size_t b = Home(key, buckets.size());;) {
    const Bucket& bucket = buckets[b];
    const size_t slot = SlotOf(bucket.keys, key);
    const uint32_t difference = bucket.keys[slot] ^ key;
    // Hit or miss cannot be predicted, so only overflow is a branch.
    if (std::min(difference, bucket.keys.back()) == 0) [[likely]] {
      const std::array<const Cell*, 2> answers = {&kUnseen,
                                                  &bucket.cells[slot]};
      return answers[size_t{difference == 0}];
    }
    if (++b == buckets.size()) b = 0;
  }
}

inline CountTable::Cell* CountTable::Claim(std::span<Bucket> buckets,
                                           uint32_t key, size_t* size) {
  for (size_t b = Home(key, buckets.size());;) {
    Bucket& bucket = buckets[b];
    const auto passed = [&](size_t slot) {
      return size_t{std::min(bucket.keys[slot], bucket.keys[slot] ^ key) != 0};
    };
    // The first slot that is free or has the key.
    const size_t slot =
        passed(0) * (1 + passed(1) * (1 + passed(2) * (1 + passed(3))));
    if (slot < kSlots) [[likely]] {
      *size += size_t{bucket.keys[slot] == 0};
      bucket.keys[slot] = key;
      return &bucket.cells[slot];
    }
    if (++b == buckets.size()) b = 0;
  }
}

void CountTable::Find(std::span<const uint32_t> keys,
                      const Cell** cells) const {
  const std::span<const Bucket> changed = buckets_;
  const std::span<const Bucket> lower = frozen_.empty() ? changed : frozen_;
  if (lower.empty()) {
    std::fill_n(cells, keys.size(), &kUnseen);
    return;
  }
  WithPrefetch(lower, keys,
               [=](size_t i) { cells[i] = Probe(lower, keys[i]); });
  if (frozen_.empty() || changed.empty()) return;
  WithPrefetch(changed, keys, [=](size_t i) {
    const std::array<const Cell*, 2> answers = {Probe(changed, keys[i]),
                                                cells[i]};
    cells[i] = answers[size_t{answers[0] == &kUnseen}];
  });
}

void CountTable::Open(std::span<const uint32_t> keys, Cell** cells) {
  Reserve(keys.size());
  const std::span<Bucket> buckets = buckets_;
  size_t size = size_;
  if (frozen_.empty()) {
    WithPrefetch(buckets, keys,
                 [&](size_t i) { cells[i] = Claim(buckets, keys[i], &size); });
  } else {
    WithPrefetch(frozen_, keys, [&](size_t i) {
      const size_t before = size;
      cells[i] = Claim(buckets, keys[i], &size);
      if (size == before) return;
      const Cell* frozen = Probe(frozen_, keys[i]);
      *cells[i] = *frozen;
      shadowed_ += size_t{frozen != &kUnseen};
    });
  }
  size_ = size;
}

void CountTable::Reserve(size_t more) {
  const auto needed = static_cast<double>(size_ + more);
  if (needed <= kMaxLoad * static_cast<double>(buckets_.size())) return;
  const size_t count =
      std::bit_ceil(static_cast<size_t>(needed / kMaxLoad) + 64);
  Mapping memory = Mapping::Anonymous(count * sizeof(Bucket));
  const std::span<Bucket> grown(reinterpret_cast<Bucket*>(memory.data()),
                                count);
  size_t size = 0;
  for (const Bucket& bucket : buckets_) {
    for (size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
      *Claim(grown, bucket.keys[slot], &size) = bucket.cells[slot];
    }
  }
  memory_ = std::move(memory);
  buckets_ = grown;
}

bool CountTable::WideSeen(const Cell& cell) const {
  Spare spare;
  const std::span<const Entry> entries = Entries(cell, &spare);
  return std::any_of(entries.begin(), entries.end(),
                     [](const Entry& entry) { return entry.count != 0; });
}

// Gives the cell a list of its own with room for `room` entries.
void CountTable::Relocate(Cell* cell, size_t room) {
  const size_t start = entries_.size();
  entries_.resize(start + std::bit_ceil(room));
  Spare spare;
  int32_t size = 0;
  for (const Entry& entry : Entries(*cell, &spare)) {
    if (IsWide(*cell) || !IsZero(entry)) {
      entries_[start + static_cast<size_t>(size++)] = entry;
    }
  }
  if (!IsWide(*cell)) added_entries_ += static_cast<uint64_t>(size);
  *cell = {{kWide, static_cast<uint32_t>(start)}, size};
}

CountTable::Entry& CountTable::WideEntry(Cell* cell, uint32_t label) {
  constexpr size_t kMinRoom = 2;
  if (cell->count[0] != kWide) {
    Relocate(cell,
             std::max(kMinRoom,
                      IsWide(*cell) ? static_cast<size_t>(cell->weight) : 0));
  }
  const auto size = static_cast<size_t>(cell->weight);
  Entry* entries = &entries_[cell->count[1]];
  for (size_t i = 0; i < size; ++i) {
    if (entries[i].label == label) return entries[i];
  }
  if (size >= kMinRoom && std::has_single_bit(size)) Relocate(cell, size + 1);
  ++cell->weight;
  ++added_entries_;
  return entries_[cell->count[1] + size] = {label, 0, 0};
}

template <typename Visit>
void CountTable::ForEachCell(Visit visit) const {
  const std::span<const Bucket> changed = buckets_;
  for (const Bucket& bucket : frozen_) {
    for (size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
      if (changed.empty() || Probe(changed, bucket.keys[slot]) == &kUnseen) {
        visit(bucket.keys[slot], bucket.cells[slot]);
      }
    }
  }
  for (const Bucket& bucket : changed) {
    for (size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
      visit(bucket.keys[slot], bucket.cells[slot]);
    }
  }
}

void CountTable::ForEach(
    const std::function<void(uint32_t, const Entry&)>& visit) const {
  ForEachCell([&](uint32_t key, const Cell& cell) {
    Spare spare;
    for (const Entry& entry : Entries(cell, &spare)) {
      if (!IsZero(entry)) visit(key, entry);
    }
  });
}

uint64_t CountTable::BytesFor(uint64_t features) const {
  const double entries_per_cell =
      static_cast<double>(frozen_entries_.size() + added_entries_) /
      static_cast<double>(std::max<uint64_t>(cell_count() - shadowed_, 1));
  return static_cast<uint64_t>(
      static_cast<double>(features) *
      (sizeof(Bucket) / kSavedLoad + entries_per_cell * sizeof(Entry)));
}

void CountTable::Save(Encoder* out) const {
  const auto most = static_cast<double>(cell_count() - shadowed_);
  const size_t count = static_cast<size_t>(most / kSavedLoad) + 1;
  const Mapping memory = Mapping::Anonymous(count * sizeof(Bucket));
  const std::span<Bucket> folded(reinterpret_cast<Bucket*>(memory.data()),
                                 count);
  std::vector<Entry> entries;
  entries.reserve(frozen_entries_.size() + added_entries_);
  size_t size = 0;
  ForEachCell([&](uint32_t key, Cell cell) {
    if (IsWide(cell)) {
      const size_t start = entries.size();
      Spare spare;
      for (const Entry& entry : Entries(cell, &spare)) {
        if (!IsZero(entry)) entries.push_back(entry);
      }
      if (entries.size() == start) return;
      cell = {{kWideFrozen, static_cast<uint32_t>(start)},
              static_cast<int32_t>(entries.size() - start)};
    } else if (!Seen(cell) && cell.weight == 0) {
      return;
    }
    *Claim(folded, key, &size) = cell;
  });
  out->Put(uint64_t{size});
  out->PutArray<Bucket>(folded);
  out->PutArray<Entry>(entries);
}

void CountTable::Load(Decoder* in) {
  frozen_size_ = in->Get<uint64_t>();
  frozen_ = in->GetArray<Bucket>();
  frozen_entries_ = in->GetArray<Entry>();
  if (frozen_size_ == 0) frozen_ = {};
}

}  // namespace tamis
