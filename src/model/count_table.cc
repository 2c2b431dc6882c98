#include "model/count_table.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "util/buffer.h"
#include "util/hash.h"

namespace tamis {
namespace {

using Entry = CountTable::Entry;

constexpr uint64_t kIndexBytesPerFeature = 12;

thread_local std::vector<CountTable::Row> found_rows;

Entry& EntryFor(uint32_t label, Entry* row, size_t* size) {
  // A row that has all labels often has them in order.
  if (label < *size && row[label].label == label) return row[label];
  for (Entry& entry : std::span(row, *size)) {
    if (entry.label == label) return entry;
  }
  return row[(*size)++] = {.label = static_cast<uint16_t>(label)};
}

}  // namespace

uint32_t CountTable::Total(Row row) {
  uint32_t total = 0;
  for (const Entry& entry : row) total += entry.count;
  return total;
}

size_t CountTable::AddTo(const Change& change, uint32_t count, Entry* room,
                         size_t size) {
  for (const uint32_t label : change.labels) {
    Entry& entry = EntryFor(label, room, &size);
    if (change.weight != 0) {
      entry.set_weight(entry.weight() + change.sign * change.weight * count);
    } else if (change.counted) {
      entry.count += change.sign;
    }
  }
  if (change.trace != nullptr) {
    for (const Step& step : change.trace->steps) {
      if (step.amount == 0 || step.section != change.section) continue;
      const int64_t amount = int64_t{change.sign} * step.amount;
      int32_t& gain = EntryFor(change.labels[step.gainer], room, &size).steps;
      gain = WrappedSum(gain, amount);
      int32_t& loss = EntryFor(step.rival, room, &size).steps;
      loss = WrappedSum(loss, -amount);
    }
  }
  room->row_size = size;
  room->section = change.section;
  return size;
}

std::span<const CountTable::Row> CountTable::Find(
    std::span<const uint32_t> keys, const CountTable* under) const {
  thread_local std::vector<uint32_t> places;
  if (under == nullptr) {
    found_rows.assign(keys.size(), {});
  } else if (under->Find(keys); index_.size() == 0) {
    return found_rows;
  }
  places.assign(keys.size(), 0);
  index_.Find(keys, places.data());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (under == nullptr || places[i] != 0) found_rows[i] = RowAt(places[i]);
  }
  return found_rows;
}

std::span<const CountTable::Row> CountTable::Add(std::span<const uint32_t> keys,
                                                 const Change& change,
                                                 const CountTable* under) {
  thread_local std::vector<uint32_t*> opened;
  thread_local std::vector<Entry> room;
  opened.resize(keys.size());
  index_.Open(keys, opened.data());
  for (const uint32_t* place : opened) __builtin_prefetch(&entries_[*place]);
  if (under != nullptr) under->Find(keys);
  const auto counted = [fractions = change.weight != 0](Row row) {
    return static_cast<int>(std::ranges::any_of(row, [=](const Entry& entry) {
      return fractions ? entry.weight() != 0 : entry.count != 0;
    }));
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    uint32_t& place = *opened[i];
    const Row old =
        place == 0 && under != nullptr ? found_rows[i] : RowAt(place);
    GrowTo(old.size() + change.labels.size() + Trace().steps.size(), &room);
    std::ranges::copy(old, room.begin());
    const uint32_t count = change.counts.empty() ? 1 : change.counts[i];
    const Row row = {room.data(),
                     AddTo(change, count, room.data(), old.size())};
    growth_ += counted(row) - counted(old);
    if (place == 0 || row.size() > std::bit_ceil(old.size())) {
      place = static_cast<uint32_t>(entries_.Extend(std::bit_ceil(row.size())));
    }
    std::ranges::copy(row, entries_.mutable_data() + place);
  }
  found_rows.resize(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) found_rows[i] = RowAt(*opened[i]);
  return found_rows;
}

uint64_t CountTable::MemoryBytes() const {
  const auto features = static_cast<uint64_t>(growth_);
  // In floating point, since the product may not fit.
  const double entries = static_cast<double>(entries_.size()) *
                         static_cast<double>(features) /
                         static_cast<double>(index_.size() + 1);
  return features * kIndexBytesPerFeature +
         static_cast<uint64_t>(entries) * sizeof(Entry);
}

uint64_t CountTable::Digest(std::span<const uint64_t> label_hashes,
                            const CountTable& over) const {
  uint64_t sum = 0;
  index_.ForEach([&](uint32_t key, uint32_t place) {
    uint32_t newer = 0;
    over.index_.Find({&key, 1}, &newer);
    for (const Entry& entry : RowAt(newer == 0 ? place : 0)) {
      const std::array<uint32_t, 3> values = {
          key, entry.count, static_cast<uint32_t>(entry.steps)};
      if (values[1] == 0 && values[2] == 0) continue;
      sum += Hash(BytesOf(values), label_hashes[entry.label]);
    }
  });
  return sum;
}

void CountTable::Save(Encoder* out) const {
  out->Put(growth_);
  index_.Save(out);
  out->PutArray(entries_.values());
}

void CountTable::Load(Decoder* in) {
  growth_ = in->Get<int64_t>();
  index_.Load(in);
  entries_ = Array<Entry>(in);
}

}  // namespace tamis
