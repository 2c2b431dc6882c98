#include "model/work_table.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace tamis {
namespace {

constexpr float kOneInSlot = 1024;

// In the index, this plus the number of a lesson's section stands for a feature
// that no other lesson has. Any other value is the number of lessons that have
// the feature and, once the rows are made, the first block of its row.
constexpr uint32_t kUnique = uint32_t{1} << 31;

constexpr size_t kLookAhead = 16;  // In rows.

// Up to this part of the memory limit goes to remembering lessons' rows.
constexpr uint64_t kRowsPart = 4;

// Lessons are taken in no order that the hardware could foresee.
void PrefetchKeys(std::span<const Sample> samples, size_t i) {
  constexpr size_t kKeysInLine = 16;
  if (i >= samples.size()) return;
  const SparseVector& vector = samples[i].features.vector;
  for (size_t k = 0; k < std::min<size_t>(vector.keys.size(), 512);
       k += kKeysInLine) {
    __builtin_prefetch(&vector.keys[k]);
  }
  __builtin_prefetch(vector.repeats.data());
}

// Counts the different keys among one in kSampling, chosen by their bits.
size_t EstimateVocabulary(std::span<const Sample> samples, size_t most) {
  constexpr uint32_t kSampling = 256;
  absl::flat_hash_set<uint32_t> chosen;
  for (size_t i = 0; i < samples.size() && chosen.size() * kSampling < most;
       ++i) {
    PrefetchKeys(samples, i + 2);
    for (const uint32_t key : samples[i].features.vector.keys) {
      if ((key >> 1) % kSampling == 1) chosen.insert(key);  // Bit 0: section.
    }
  }
  return chosen.size() * kSampling;
}

int32_t WrappedSum(int32_t sum, int64_t amount) {
  return static_cast<int32_t>(sum + amount);
}

}  // namespace

size_t WorkTable::Count(const FitOptions& options) {
  const size_t max_features = options.max_memory / MinMemoryBytes(1);
  index_.Reserve(EstimateVocabulary(samples_, max_features));
  totals_.sizes.resize(labels_);
  std::vector<uint32_t*> values;
  size_t features = 0;
  for (const Sample& sample : samples_) {
    const SparseVector& vector = sample.features.vector;
    PrefetchKeys(samples_, totals_.lessons + 1);
    for (int section = 0; section < kSections; ++section) {
      const auto keys = vector.Part(section, vector.keys);
      const auto alone = static_cast<uint32_t>(
          kUnique + totals_.lessons * kSections + section);
      const size_t before = index_.size();
      values.resize(std::max(values.size(), keys.size()));
      index_.Open(keys, values.data());
      for (uint32_t* value : std::span(values).first(keys.size())) {
        // From 0 to `alone`, and then on from 2, without a branch.
        const int32_t lessons = std::max(static_cast<int32_t>(*value), 1) + 1;
        *value =
            lessons ^ ((lessons ^ alone) & -static_cast<uint32_t>(*value == 0));
      }
      totals_.vocabulary[section] += index_.size() - before;
      totals_.sizes[sample.label][section] += keys.size();
    }
    if (index_.size() > max_features || options.stop.stop_requested()) {
      return totals_.lessons;
    }
    features += vector.keys.size();
    ++totals_.lessons;
  }

  if (const double share = MakeRows(options.max_memory); share < 1) {
    return static_cast<size_t>(share * static_cast<double>(samples_.size()));
  }
  // Without a limit it is not known that there is room for any.
  const size_t max_rows =
      options.max_memory == UINT64_MAX
          ? 0
          : std::min(features,
                     options.max_memory / kRowsPart / (sizeof(uint32_t) + 1));
  rows_.Extend(max_rows);
  repeats_.Extend(max_rows);
  uint32_t* const counts = counts_.mutable_data();
  for (size_t number = 0; number < samples_.size() * kSections; ++number) {
    Select(number / kSections, static_cast<int>(number % kSections));
    if (number + 1 == starts_.size() && last_ <= max_rows)
      starts_.push_back(last_);
    for (size_t i = first_; i < last_; ++i) {
      __builtin_prefetch(&counts[rows_[i] * kLanes]);
    }
    for (size_t i = first_; i < last_; ++i) {
      ++counts[std::min(SlotOf(rows_[i], label_), counts_.size() - 1)];
    }
  }
  return samples_.size();
}

// Turns the index's numbers of lessons into places of empty rows. Returns the
// share of them that fits; unless that is 1, it makes none.
double WorkTable::MakeRows(uint64_t max_bytes) {
  struct Shape {
    uint16_t blocks, section;
  };
  Array<Shape> memory(index_.size() + 1);
  Shape* const shapes = memory.mutable_data();
  const uint32_t section_bit = totals_.vocabulary[kHeaders] > 0 ? 1 : 0;
  const size_t most = BlocksForAll();
  size_t rows = 0;
  uint64_t end = 0;
  index_.ChangeEach([&](uint32_t key, uint32_t& value) {
    const uint32_t has_row = 1 - value / kUnique;
    // Two slots for each lesson: for its label, and for a rival.
    const auto blocks = static_cast<uint16_t>(
        std::min<size_t>((size_t{value} + 1) * 2 / kLanes, most));
    shapes[rows] = {blocks, static_cast<uint16_t>(key & section_bit)};
    value ^= (value ^ static_cast<uint32_t>(end)) & -has_row;
    end += has_row * blocks;
    rows += has_row;
  });
  const uint64_t max_blocks =
      std::min<uint64_t>(max_bytes / sizeof(Block), kUnique / kLanes);
  if (end > max_blocks)
    return static_cast<double>(max_blocks) / static_cast<double>(end);
  blocks_ = Array<Block>(end + 1);  // The last is never a row.
  counts_ = Array<uint32_t>(blocks_.size() * kLanes);
  Block* row = blocks_.mutable_data();
  for (const auto [blocks, section] : std::span(shapes, rows)) {
    row->blocks = blocks;
    row->section = section;
    for (; blocks == most && row->size < labels_; ++row->size) {
      row[row->size / kLanes].labels[row->size % kLanes] = row->size;
    }
    row += blocks;
  }
  return 1;
}

// The number of the label's slot among all slots. It takes a free one if need
// be, and is SIZE_MAX if there is none.
inline size_t WorkTable::SlotOf(uint32_t row, uint32_t label) {
  const size_t first = size_t{row} * kLanes;
  if (labels_ <= kLanes || blocks_[row].blocks == BlocksForAll()) {
    return first + label;
  }
  Block* const blocks = blocks_.mutable_data() + row;
  for (size_t i = 0; i < blocks->size; ++i) {
    if (blocks[i / kLanes].labels[i % kLanes] == label) return first + i;
  }
  const size_t free = blocks->size;
  if (free == blocks->blocks * kLanes) return SIZE_MAX;
  blocks[free / kLanes].labels[free % kLanes] = static_cast<uint16_t>(label);
  ++blocks->size;
  return first + free;
}

size_t WorkTable::Select(size_t lesson, int section) {
  const Sample& sample = samples_[lesson];
  const SparseVector& vector = sample.features.vector;
  const size_t size = vector.Part(section, vector.keys).size();
  const size_t number = lesson * kSections + section;
  label_ = sample.label;
  if (number + 1 < starts_.size()) {
    first_ = starts_[number];
    last_ = starts_[number + 1];
  } else {
    if (section == kBody) PrefetchKeys(samples_, lesson + 1);
    FindRows(sample, section);
  }
  unique_ = size - (last_ - first_);
  return size;
}

// Puts a section's rows after those that are kept.
void WorkTable::FindRows(const Sample& sample, int section) {
  const SparseVector& vector = sample.features.vector;
  const auto keys = vector.Part(section, vector.keys);
  last_ = first_ = starts_.back();
  const size_t room = first_ + keys.size() + kLookAhead;
  if (rows_.size() < room) {
    repeats_.Extend(room - rows_.size());
    rows_.Extend(room - rows_.size());
  }
  uint32_t* const rows = rows_.mutable_data() + first_;
  uint8_t* const repeats = repeats_.mutable_data() + first_;
  std::fill_n(rows, keys.size(), kUnique);
  std::fill_n(repeats, keys.size(), 1);
  index_.Find(keys, rows);
  const size_t skipped = section == kBody ? 0 : vector.body_size;
  for (const Repeat repeat : vector.repeats) {
    const size_t place = repeat.place - skipped;
    if (place < keys.size()) repeats[place] = repeat.count;
  }
  size_t size = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint32_t row = rows[i];
    rows[size] = row;
    repeats[size] = repeats[i];
    size += 1 - row / kUnique;
  }
  std::fill_n(rows + size, kLookAhead, 0);
  last_ += size;
}

void WorkTable::Weigh(const Formula& formula, uint32_t flagged) {
  Block* const blocks = blocks_.mutable_data();
  for (size_t row = 0; blocks[row].blocks > 0; row += blocks[row].blocks) {
    const std::span counts(&counts_[row * kLanes], blocks[row].size);
    Formula::Spread spread(formula, blocks[row].section);
    uint32_t lessons = 0;
    uint32_t flagged_lessons = 0;
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] == 0) continue;
      const uint32_t label = blocks[row + i / kLanes].labels[i % kLanes];
      spread.Add(label, formula.Evidence(counts[i]));
      lessons += counts[i];
      if (label == flagged) flagged_lessons = counts[i];
    }
    const int rarity = formula.Rarity(lessons - 1);
    const float g = formula.BayesShare(rarity);
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] == 0) continue;
      Block& block = blocks[row + i / kLanes];
      const size_t lane = i % kLanes;
      const uint32_t label = block.labels[lane];
      const float with = formula.Evidence(counts[i]);
      const float without = formula.Evidence(counts[i] - 1);
      const float q =
          formula.Gain(spread.WidthWith(label, with, without), rarity);
      block.bayes[lane] = g * with;
      block.own_bayes[lane] =
          static_cast<int16_t>(g * (with - without) * kOneInSlot);
      block.gains[lane] = static_cast<int16_t>(q * kOneInSlot);
      block.rarity = static_cast<uint8_t>(rarity);
      if (flagged_lessons > (label == flagged ? 1U : 0U)) {
        block.resembles |= 1 << lane;
      }
    }
  }
}

void WorkTable::Sum(const Formula& formula, Sums* sums) {
  const size_t all = BlocksForAll();
  sums_.assign(all, Floats{});
  Floats* const totals = sums_.data();
  const Block* const blocks = &blocks_[0];
  Floats first_four{};
  int64_t own_bayes = 0;
  int64_t reach = 0;
  int64_t rarity = 0;
  int64_t resembling = 0;
  for (size_t i = first_; i < last_; ++i) {
    __builtin_prefetch(&blocks[rows_[i + kLookAhead]]);
    const Block* const row = &blocks[rows_[i]];
    const size_t slot = std::min(SlotOf(rows_[i], label_), counts_.size() - 1);
    const Block& own = blocks[slot / kLanes];
    const int32_t term = formula.TermWeight(repeats_[i]);
    const int32_t gain = term * own.gains[slot % kLanes];
    own_bayes += term * own.own_bayes[slot % kLanes];
    reach += gain;
    rarity += term * own.rarity;
    resembling += term * own.rarity * (own.resembles >> slot % kLanes & 1);

    const auto per_bayes = static_cast<float>(term);
    const float per_step =
        static_cast<float>(gain) * (1 / kOneInSlot / Step::kOne);
    const auto value_of = [&](const Block& block) {
      return per_bayes * block.bayes +
             per_step * __builtin_convertvector(block.steps, Floats);
    };
    if (all == 1) {
      first_four += value_of(*row);
    } else if (row->blocks == all) {
      for (size_t b = 0; b < all; ++b) totals[b] += value_of(row[b]);
    } else {
      for (size_t b = 0; b * kLanes < row->size; ++b) {
        const Floats values = value_of(row[b]);
        for (size_t lane = 0; lane < kLanes; ++lane) {
          const size_t label = row[b].labels[lane];
          totals[label / kLanes][label % kLanes] += values[lane];
        }
      }
    }
  }
  totals[0] += first_four;

  constexpr double kUnit = 1.0 / Weights::kOneTerm;
  sums->weights.resize(labels_);
  for (size_t c = 0; c < labels_; ++c) {
    sums->weights[c] = totals[c / kLanes][c % kLanes] * kUnit;
  }
  sums->weights[label_] -= static_cast<double>(own_bayes) / kOneInSlot * kUnit;
  sums->bayes_share =
      static_cast<double>(rarity) * formula.BayesShare(1) * kUnit;
  // A feature that is unknown has a gain of 1, and is as rare as can be.
  const auto unknown = static_cast<double>(unique_);
  sums->reach = static_cast<double>(reach) / kOneInSlot * kUnit + unknown;
  sums->resemblance =
      static_cast<double>(resembling) /
      (static_cast<double>(rarity) + unknown * Weights::kMaxRarity / kUnit);
}

void WorkTable::Add(const Step& step) {
  if (step.amount == 0) return;
  Block* const blocks = blocks_.mutable_data();
  const auto add = [&](uint32_t row, uint32_t label, int64_t amount) {
    const size_t slot = SlotOf(row, label);
    if (slot == SIZE_MAX) return false;
    Integers& steps = blocks[slot / kLanes].steps;
    steps[slot % kLanes] = WrappedSum(steps[slot % kLanes], amount);
    return true;
  };
  for (const uint32_t row : rows_.values().subspan(first_, last_ - first_)) {
    add(row, label_, step.amount);
    if (!add(row, step.rival, -int64_t{step.amount})) {
      strays_.push_back({row, step.rival, step.amount});
    }
  }
}

// Writes out a row with its strays, and returns its size.
size_t WorkTable::Spell(uint32_t row, std::span<const Stray>* strays,
                        CountTable::Entry* entries) const {
  size_t size = 0;
  for (size_t i = 0; i < blocks_[row].size; ++i) {
    const Block& block = blocks_[row + i / kLanes];
    const CountTable::Entry entry = {.label = block.labels[i % kLanes],
                                     .count = counts_[row * kLanes + i],
                                     .fitted_steps = block.steps[i % kLanes]};
    entries[size] = entry;
    size += (entry.count | entry.fitted_steps) != 0 ? 1 : 0;
  }
  for (; !strays->empty() && strays->front().row == row;
       *strays = strays->subspan(1)) {
    const Stray& stray = strays->front();
    if (entries[size - 1].label != stray.label) entries[size++] = {stray.label};
    int32_t& steps = entries[size - 1].fitted_steps;
    steps = WrappedSum(steps, -int64_t{stray.amount});
  }
  size = std::max<size_t>(size, 1);
  entries->row_size = size;
  entries->section = blocks_[row].section;
  return size;
}

CountTable WorkTable::Finish() && {
  rows_ = {};
  repeats_ = {};
  Array<CountTable::Entry> entries(1);
  entries.Reserve(blocks_.size() * std::min(labels_, kLanes) +
                  4 * samples_.size());
  std::vector<CountTable::Entry> spelled(labels_ + Trace().steps.size());
  const auto append = [&](size_t size) {
    const size_t place = entries.Extend(size);
    std::copy_n(spelled.begin(), size, entries.mutable_data() + place);
    return static_cast<uint32_t>(place);
  };

  std::vector<uint32_t> shared(samples_.size() * kSections);
  for (size_t i = 0; i < shared.size(); ++i) {
    const Sample& sample = samples_[i / kSections];
    const auto section = static_cast<int>(i % kSections);
    const SparseVector& vector = sample.features.vector;
    if (vector.Part(section, vector.keys).empty()) continue;
    shared[i] = append(CountTable::AddTo(
        {sample.label, section, 1, sample.trace}, 1, spelled.data(), 0));
  }

  std::ranges::sort(strays_, {}, [](const Stray& stray) {
    return std::pair(stray.row, stray.label);
  });
  std::span<const Stray> strays = strays_;
  std::vector<uint32_t> places(blocks_.size());
  for (uint32_t row = 0; blocks_[row].blocks > 0; row += blocks_[row].blocks) {
    places[row] = append(Spell(row, &strays, spelled.data()));
  }
  const std::array<const uint32_t*, 2> tables = {places.data(), shared.data()};
  index_.ChangeEach([&](uint32_t /*key*/, uint32_t& value) {
    value = tables[value / kUnique][value % kUnique];
  });
  return {std::move(index_), std::move(entries)};
}

}  // namespace tamis
