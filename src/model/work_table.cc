#include "model/work_table.h"

#include <algorithm>
#include <bit>
#include <new>

#include "model/footprint.h"

namespace tamis {
namespace {

constexpr float kOneInSlot = 1024;

constexpr uint32_t kUnique = Vocabulary::kUnique;

}  // namespace

void WorkTable::Count(const FitOptions& options) {
  totals_.sizes.resize(labels_);
  vocabulary_.Count(options, &totals_);
  if (options.stop.stop_requested()) return;
  MakeRows();
  uint32_t* const counts = counts_.mutable_data();
  for (size_t i = 0; i < samples_.size() * kSections; ++i) {
    if (i % 1024 == 0 && options.stop.stop_requested()) return;
    Select(i / kSections, static_cast<int>(i % kSections));
    for (const uint32_t row : rows_.values) {
      __builtin_prefetch(&counts[row * kLanes]);
      if (labels_ > kLanes) __builtin_prefetch(&blocks_[row]);
    }
    for (const uint32_t label : own_labels_) {
      for (const uint32_t row : rows_.values) {
        ++counts[std::min(SlotOf(row, label), counts_.size() - 1)];
      }
    }
  }
}

// Turns the vocabulary's numbers of lessons into places of empty rows.
void WorkTable::MakeRows() {
  const size_t most = BlocksForAll();
  // Two slots for each lesson: for its label, and for a rival.
  const auto blocks_for = [most](uint32_t value) {
    return std::min<size_t>((value / kSections + 1) * 2 / kLanes, most) *
           (1 - value / kUnique);
  };
  uint64_t end = 0;
  for (const uint32_t value : vocabulary_.values()) {
    end += blocks_for(value);
    footprint_ +=
        FeatureBytes(value < kUnique ? value / kSections : 1, labels_);
  }
  if (end > kUnique / kLanes) throw std::bad_alloc();  // Over 40 GiB.
  blocks_ = Array<Block>(end + 1);  // The last is never a row.
  counts_ = Array<uint32_t>(blocks_.size() * kLanes);
  Block* const blocks = blocks_.mutable_data();
  uint32_t next = 0;
  for (uint32_t& value : vocabulary_.values()) {
    // Without a branch: the next row overwrites what a unique feature sets.
    const size_t size = blocks_for(value);
    blocks[next].blocks = size;
    blocks[next].section = value % kSections;
    value ^= (value ^ next) & (value / kUnique - 1);
    next += size;
  }
  for (Block* row = blocks; row->blocks > 0; row += row->blocks) {
    if (row->blocks < most) continue;
    row->size = labels_;
    for (size_t c = 0; c < labels_; ++c) row[c / kLanes].labels[c % kLanes] = c;
  }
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
  own_labels_ = samples_[lesson].labels;
  rows_ = vocabulary_.Select(lesson, section);
  return rows_.values.size() + rows_.unique;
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
    blocks[row].rarity.fill(rarity);
    if (flagged_lessons < 2) blocks[row].rarity[1] = 0;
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
      block.own[lane] = {
          static_cast<uint16_t>(q * kOneInSlot),
          static_cast<uint16_t>(g * (with - without) * kOneInSlot)};
    }
  }
}

inline WorkTable::Floats WorkTable::Widen(Pair first, Pair second) {
  using Shorts = uint16_t __attribute__((vector_size(16)));
  const auto both = std::bit_cast<Shorts>(
      Integers{std::bit_cast<int32_t>(first), std::bit_cast<int32_t>(second)});
  return __builtin_convertvector(
      std::bit_cast<Integers>(
          __builtin_shufflevector(both, Shorts{}, 0, 8, 1, 9, 2, 10, 3, 11)),
      Floats);
}

// Adds the selected rows' weights to sums_, and returns the sums of their `own`
// and `rarity`.
template <bool kOneBlock>
WorkTable::Floats WorkTable::SumRows(const Formula& formula) {
  const size_t all = BlocksForAll();
  Floats* const totals = sums_.data();
  const Block* const blocks = &blocks_[0];
  const uint32_t* const rows = rows_.values.data();
  const uint32_t own_label = own_labels_[0];
  Floats first_four{};
  Floats own_sums{};
  for (size_t i = 0; i < rows_.values.size(); ++i) {
    __builtin_prefetch(blocks + rows[i + Vocabulary::kLookAhead]);
    const Block* const row = &blocks[rows[i]];
    const size_t slot =
        kOneBlock ? 0
                  : std::min(SlotOf(rows[i], own_label), counts_.size() - 1);
    const Pair& pair = kOneBlock ? row->own[own_label]
                                 : blocks[slot / kLanes].own[slot % kLanes];
    const float term = formula.TermWeight(rows_.repeats[i]);
    const Floats own = term * Widen(pair, row->rarity);
    own_sums += own;

    const float per_step = own[0] * (1 / kOneInSlot / Step::kOne);
    const auto value_of = [&](const Block& block) {
      return term * block.bayes +
             per_step * __builtin_convertvector(block.steps, Floats);
    };
    if constexpr (kOneBlock) {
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
  return own_sums;
}

// The sum of `own`'s fall in `bayes`, for one of the selected lesson's labels.
double WorkTable::OwnBayes(uint32_t label, const Formula& formula) {
  float sum = 0;
  for (size_t i = 0; i < rows_.values.size(); ++i) {
    const size_t slot =
        std::min(SlotOf(rows_.values[i], label), counts_.size() - 1);
    sum += formula.TermWeight(rows_.repeats[i]) *
           static_cast<float>(blocks_[slot / kLanes].own[slot % kLanes][1]);
  }
  return sum;
}

void WorkTable::Sum(const Formula& formula, Sums* sums) {
  sums_.assign(BlocksForAll(), Floats{});
  const Floats own =
      labels_ <= kLanes ? SumRows<true>(formula) : SumRows<false>(formula);
  const auto [reach, own_bayes, rarity, resembling] =
      std::array<double, kLanes>{own[0], own[1], own[2], own[3]};
  constexpr double kUnit = 1.0 / Weights::kOneTerm;
  sums->weights.resize(labels_);
  for (size_t c = 0; c < labels_; ++c) {
    sums->weights[c] = sums_[c / kLanes][c % kLanes] * kUnit;
  }
  sums->weights[own_labels_[0]] -= own_bayes * kUnit / kOneInSlot;
  for (const uint32_t label : own_labels_.subspan(1)) {
    sums->weights[label] -= OwnBayes(label, formula) * kUnit / kOneInSlot;
  }
  sums->bayes_share = rarity * kUnit * formula.BayesShare(1);
  // A feature that is unknown has a gain of 1, and is as rare as can be.
  const auto unknown = static_cast<double>(rows_.unique);
  sums->reach = reach * kUnit / kOneInSlot + unknown;
  sums->rarities = {rarity + unknown * Weights::kMaxRarity / kUnit, rarity,
                    resembling};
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
  for (const uint32_t row : rows_.values) {
    add(row, own_labels_[step.gainer], step.amount);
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
                                     .steps = block.steps[i % kLanes]};
    entries[size] = entry;
    size += (entry.count | entry.steps) != 0 ? 1 : 0;
  }
  for (; !strays->empty() && strays->front().row == row;
       *strays = strays->subspan(1)) {
    const Stray& stray = strays->front();
    if (entries[size - 1].label != stray.label) entries[size++] = {stray.label};
    int32_t& steps = entries[size - 1].steps;
    steps = WrappedSum(steps, -int64_t{stray.amount});
  }
  size = std::max<size_t>(size, 1);
  entries->row_size = size;
  entries->section = blocks_[row].section;
  return size;
}

CountTable WorkTable::Finish() && {
  vocabulary_.DropLists();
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
        {sample.labels, section, 1, sample.trace}, 1, spelled.data(), 0));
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
  for (uint32_t& value : vocabulary_.values()) {
    value = tables[value / kUnique][value % kUnique];
  }
  blocks_ = {};
  return {std::move(vocabulary_).Finish(), std::move(entries)};
}

}  // namespace tamis
