#include "model/count_table.h"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tamis {
namespace {

constexpr CountTable::Cell kUnseen = {};

// Cells for each bucket of four. Fuller buckets overflow, which costs a second
// cache line and a mispredicted branch.
constexpr double kSavedLoad = 2.2;
constexpr double kMaxLoad = 2.7;
constexpr double kGrowth = 1.7;

// A tight run of prefetches keeps most requests to memory in flight, and this
// many buckets still fit the first-level cache.
constexpr size_t kPrefetchDistance = 400;

// The order of buckets is the same in tables of any size, so copying from one
// to another is sequential.
size_t Home(uint32_t key, size_t buckets) {
  return uint64_t{key * 0x9e3779b1U} * buckets >> 32;
}

// Takes each key through the buckets from its home on, until try_bucket(i,
// bucket) returns 0. The few keys that have to go on wait until the end. So
// there is hardly a branch to mispredict, and buckets are asked for well before
// they are read.
template <typename Bucket, typename Try>
void ProbeAll(std::span<Bucket> buckets, std::span<const uint32_t> keys,
              Try try_bucket) {
  constexpr size_t kGroup = 64;
  thread_local std::vector<uint32_t> pending;
  pending.clear();
  const auto bucket_of = [=](size_t i, size_t distance) -> Bucket& {
    const size_t b = Home(keys[i], buckets.size()) + distance;
    return buckets[b < buckets.size() ? b : b - buckets.size()];
  };
  const size_t size = keys.size();
  for (size_t i = 0; i < std::min(kPrefetchDistance, size); ++i) {
    __builtin_prefetch(&bucket_of(i, 0));
  }
  for (size_t first = 0; first < size; first += kGroup) {
    // In a register: a store whose address hung on a bucket would hold up the
    // loads behind it, on machines that do not speculate past stores.
    uint64_t unsettled = 0;
    for (size_t i = first; i < std::min(first + kGroup, size); ++i) {
      const size_t ahead = std::min(i + kPrefetchDistance, size - 1);
      __builtin_prefetch(&buckets[Home(keys[ahead], buckets.size())]);
      unsettled |=
          uint64_t{try_bucket(i, buckets[Home(keys[i], buckets.size())])}
          << (i - first);
    }
    for (; unsettled != 0; unsettled &= unsettled - 1) {
      pending.push_back(
          static_cast<uint32_t>(first + std::countr_zero(unsettled)));
      __builtin_prefetch(&bucket_of(pending.back(), 1));
    }
  }
  for (const uint32_t i : pending) {
    for (size_t distance = 1; try_bucket(i, bucket_of(i, distance)) != 0;)
      ++distance;
  }
}

// A bit for each slot whose key is `key`.
unsigned Matches(const std::array<uint32_t, 4>& keys, uint32_t key) {
#ifdef __SSE2__
  const __m128i all =
      _mm_load_si128(reinterpret_cast<const __m128i*>(keys.data()));
  return static_cast<unsigned>(_mm_movemask_ps(_mm_castsi128_ps(
      _mm_cmpeq_epi32(all, _mm_set1_epi32(static_cast<int>(key))))));
#else
  return static_cast<unsigned>(keys[0] == key) |
         static_cast<unsigned>(keys[1] == key) << 1 |
         static_cast<unsigned>(keys[2] == key) << 2 |
         static_cast<unsigned>(keys[3] == key) << 3;
#endif
}

// `first` if `condition` holds, else `second`, without a branch.
template <typename T>
T* Pick(bool condition, T* first, T* second) {
  const auto a = reinterpret_cast<uintptr_t>(first);
  const auto b = reinterpret_cast<uintptr_t>(second);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): compilers make a branch of ?:.
  return reinterpret_cast<T*>(b ^
                              ((a ^ b) & -static_cast<uintptr_t>(condition)));
}

bool IsZero(const CountTable::Entry& entry) {
  return entry.count == 0 && entry.weight == 0;
}

}  // namespace

inline size_t CountTable::Bucket::Find(uint32_t key, const Cell** cell) const {
  const unsigned matches = Matches(keys, key);
  *cell = Pick(matches != 0,
               cells.data() + std::countr_zero(matches | 1U << kSlots), *cell);
  return static_cast<size_t>(matches == 0) &
         static_cast<size_t>(keys.back() != 0);
}

inline size_t CountTable::Bucket::Claim(uint32_t key, Cell** cell,
                                        size_t* size) {
  const unsigned usable = Matches(keys, key) | Matches(keys, 0);
  const auto slot =
      static_cast<size_t>(std::countr_zero(usable | 1U << (kSlots - 1)));
  const bool fresh = keys[slot] == 0;
  keys[slot] |= key & -static_cast<uint32_t>(fresh);
  *size += static_cast<size_t>(fresh);
  *cell = &cells[slot];
  return static_cast<size_t>(usable == 0);
}

bool CountTable::Has(std::span<const Bucket> buckets, uint32_t key) {
  const Cell* cell = nullptr;
  for (size_t b = Home(key, buckets.size());
       buckets[b].Find(key, &cell) != 0;) {
    if (++b == buckets.size()) b = 0;
  }
  return cell != nullptr;
}

inline void CountTable::Put(std::span<Bucket> buckets, uint32_t key,
                            const Cell& value) {
  size_t b = Home(key, buckets.size());
  while (buckets[b].keys.back() != 0) {
    if (++b == buckets.size()) b = 0;
  }
  // Counting, since a vector load would wait for the write just before it.
  std::array<uint32_t, kSlots>& keys = buckets[b].keys;
  const size_t slot = static_cast<size_t>(keys[0] != 0) +
                      static_cast<size_t>(keys[1] != 0) +
                      static_cast<size_t>(keys[2] != 0);
  keys[slot] = key;
  buckets[b].cells[slot] = value;
}

void CountTable::Find(std::span<const uint32_t> keys,
                      const Cell** cells) const {
  std::fill_n(cells, keys.size(), &kUnseen);
  for (const std::span<const Bucket> layer :
       {frozen_, std::span<const Bucket>(buckets_)}) {
    if (layer.empty()) continue;
    ProbeAll(layer, keys, [=](size_t i, const Bucket& bucket) {
      return bucket.Find(keys[i], &cells[i]);
    });
  }
}

void CountTable::Open(std::span<const uint32_t> keys, Cell** cells) {
  if (keys.empty()) return;
  Reserve(keys.size());
  size_t size = size_;
  if (frozen_.empty()) {
    ProbeAll(buckets_, keys, [&](size_t i, Bucket& bucket) {
      return bucket.Claim(keys[i], &cells[i], &size);
    });
    size_ = size;
    return;
  }
  // A cell that is opened for the first time starts as its frozen one.
  std::vector<uint32_t> fresh_keys;
  std::vector<Cell*> fresh_cells;
  ProbeAll(buckets_, keys, [&](size_t i, Bucket& bucket) {
    const size_t full = bucket.Claim(keys[i], &cells[i], &size);
    if (size > size_ + fresh_keys.size()) {
      fresh_keys.push_back(keys[i]);
      fresh_cells.push_back(cells[i]);
    }
    return full;
  });
  size_ = size;
  ProbeAll(frozen_, fresh_keys, [&](size_t i, const Bucket& bucket) {
    const Cell* frozen = &kUnseen;
    const size_t full = bucket.Find(fresh_keys[i], &frozen);
    *fresh_cells[i] = *frozen;
    shadowed_ += static_cast<size_t>(frozen != &kUnseen);
    return full;
  });
}

void CountTable::ListEntries(std::span<const Cell* const> cells,
                             List* lists) const {
  for (size_t i = 0; i < cells.size(); ++i) {
    const Cell cell = *cells[i];
    const bool wide = IsWide(cell);
    List& list = lists[i];
    list.spare[0] = {0, cell.count[0], cell.weight};
    list.spare[1] = {1, cell.count[1], Wrap(0, -int64_t{cell.weight})};
    const Entry* entries =
        Pick(cell.count[0] == kWide, entries_.data(), frozen_entries_.data());
    const uint32_t mask = -static_cast<uint32_t>(wide);
    list.entries = Pick<const Entry>(wide, entries + (cell.count[1] & mask),
                                     list.spare.data());
    list.size = (static_cast<uint32_t>(cell.weight) & mask) | (2 & ~mask);
    __builtin_prefetch(list.entries);
  }
}

void CountTable::Expect(uint64_t cells) {
  const auto count =
      static_cast<size_t>(static_cast<double>(cells) / kSavedLoad);
  if (count > buckets_.size()) Rehash(count);
}

void CountTable::Reserve(size_t more) {
  const auto needed = static_cast<double>(size_ + more);
  if (needed <= kMaxLoad * static_cast<double>(buckets_.size())) return;
  Rehash(static_cast<size_t>(kGrowth * needed / kMaxLoad) + 64);
}

void CountTable::Rehash(size_t buckets) {
  Mapping memory = Mapping::Anonymous(buckets * sizeof(Bucket));
  const std::span<Bucket> grown(reinterpret_cast<Bucket*>(memory.data()),
                                buckets);
  for (const Bucket& bucket : buckets_) {
    for (size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
      Put(grown, bucket.keys[slot], bucket.cells[slot]);
    }
  }
  memory_ = std::move(memory);
  buckets_ = grown;
}

int64_t CountTable::AddCounts(std::span<Cell* const> cells, uint32_t label,
                              std::span<const uint32_t> counts, int sign) {
  // Only a cell's state on the side where it may be empty has to be looked at.
  int64_t unseen = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (sign > 0) unseen += static_cast<int64_t>(!Seen(*cells[i]));
    AddCount(cells[i], label,
             counts.empty() ? sign : sign * int64_t{counts[i]});
    if (sign < 0) unseen += static_cast<int64_t>(!Seen(*cells[i]));
  }
  return sign * unseen;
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
  // A label's place is at most its number, and in a long list it is close to
  // that.
  size_t place = std::min<size_t>(size, label + 1);
  while (place > 0 && entries[place - 1].label > label) --place;
  if (place > 0 && entries[place - 1].label == label) return entries[place - 1];
  if (size >= kMinRoom && std::has_single_bit(size)) {
    Relocate(cell, size + 1);
    entries = &entries_[cell->count[1]];
  }
  for (size_t i = size; i > place; --i) entries[i] = entries[i - 1];
  ++cell->weight;
  ++added_entries_;
  return entries[place] = {label, 0, 0};
}

template <typename Visit>
void CountTable::ForEachCell(Visit visit) const {
  const std::span<const Bucket> changed = buckets_;
  for (const Bucket& bucket : frozen_) {
    for (size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
      if (changed.empty() || !Has(changed, bucket.keys[slot])) {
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
  // After a replay there is often nothing to fold.
  if (frozen_.empty() && entries_.empty() &&
      buckets_.size() <= count + count / 8) {
    out->Put(uint64_t{size_});
    out->PutArray<Bucket>(buckets_);
    out->PutArray<Entry>(entries_);
    return;
  }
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
    Put(folded, key, cell);
    ++size;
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
