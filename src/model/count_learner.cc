#include "model/count_learner.h"

#include <numeric>

#include "util/hash.h"

namespace tamis {

void CountLearner::AddLabel() {
  Learner::AddLabel();
  totals_.emplace_back();
}

CountLearner::Cells CountLearner::Find(const CountTable& table,
                                       std::span<const uint32_t> keys) {
  thread_local std::vector<const Cell*> cells;
  if (cells.size() < keys.size()) cells.resize(keys.size());
  table.Find(keys, cells.data());
  return {cells.data(), keys.size()};
}

std::span<CountTable::Cell* const> CountLearner::Open(
    CountTable* table, std::span<const uint32_t> keys) {
  if (opened_.size() < keys.size()) opened_.resize(keys.size());
  table->Open(keys, opened_.data());
  return {opened_.data(), keys.size()};
}

void CountLearner::Count(uint32_t label, const SparseVector& vector,
                         std::span<Cell* const> cells, int sign) {
  CountLesson(label, sign);
  for (int section = 0; section < kSections; ++section) {
    const size_t first = section == kBody ? 0 : vector.body_size;
    const size_t size = vector.section(section).size();
    const auto counts = vector.counts.empty()
                            ? vector.counts
                            : vector.counts.subspan(first, size);
    const int64_t appeared =
        table_.AddCounts(cells.subspan(first, size), label, counts, sign);
    const int64_t total =
        sign * (counts.empty() ? static_cast<int64_t>(size)
                               : std::accumulate(counts.begin(), counts.end(),
                                                 int64_t{0}));
    totals_[label][section] += static_cast<uint64_t>(total);
    vocabulary_[section] += static_cast<uint64_t>(appeared);
  }
}

void CountLearner::Describe(ModelInfo* info) const {
  info->features = vocabulary_[kBody] + vocabulary_[kHeaders];
}

uint64_t CountLearner::MemoryBytes() const {
  return table_.BytesFor(vocabulary_[kBody] + vocabulary_[kHeaders]);
}

uint64_t CountLearner::DigestOf(const CountTable& table,
                                std::span<const uint64_t> label_hashes) {
  uint64_t sum = 0;
  table.ForEach([&](uint32_t key, const Entry& entry) {
    const std::array<uint32_t, 3> values = {
        key, entry.count, static_cast<uint32_t>(entry.weight)};
    sum += Hash(BytesOf(values), label_hashes[entry.label]);
  });
  return sum;
}

uint64_t CountLearner::Digest(std::span<const uint64_t> label_hashes) const {
  return DigestOf(table_, label_hashes);
}

void CountLearner::Save(Encoder* out) const {
  Learner::Save(out);
  out->Put(vocabulary_);
  for (const auto& totals : totals_) out->Put(totals);
  table_.Save(out);
}

void CountLearner::Load(Decoder* in) {
  Learner::Load(in);
  vocabulary_ = in->Get<decltype(vocabulary_)>();
  for (auto& totals : totals_) totals = in->Get<decltype(vocabulary_)>();
  table_.Load(in);
}

}  // namespace tamis
