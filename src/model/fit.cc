#include "model/fit.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "model/steps.h"

namespace tamis {
namespace {

constexpr uint64_t kMinBytesPerFeature = 20;

// A second pass gains little once there are this many features to learn from.
// A single one has to take longer steps.
constexpr uint64_t kMaxFeaturesForTwoPasses = 8000000;
constexpr double kSinglePassFactor = 2.5;

// Counts the different keys among one in kSampling, chosen by their bits.
size_t EstimateVocabulary(std::span<const Sample> samples) {
  constexpr uint32_t kSampling = 256;
  constexpr size_t kMaxChosen = 1 << 18;
  absl::flat_hash_set<uint32_t> chosen;
  for (const Sample& sample : samples) {
    for (const uint32_t key : sample.features.vector.keys) {
      if ((key >> 1) % kSampling == 1) chosen.insert(key);  // Bit 0: section.
    }
    if (chosen.size() > kMaxChosen) break;
  }
  return chosen.size() * kSampling;
}

// Lessons are taken in no order that the hardware could foresee.
void PrefetchKeys(std::span<const Sample> samples, size_t i) {
  constexpr size_t kKeysInLine = 16;
  if (i >= samples.size()) return;
  const std::span<const uint32_t> keys = samples[i].features.vector.keys;
  for (size_t k = 0; k < std::min<size_t>(keys.size(), 256); k += kKeysInLine) {
    __builtin_prefetch(&keys[k]);
  }
  __builtin_prefetch(samples[i].trace);
}

// The counts and steps of a set of lessons, laid out for going over them.
//
// Most features belong to a single lesson. Left out of that one they say
// nothing, so they get no row here, and share one in the finished table. Every
// other feature has a slot for each label or, if it is rare and the labels are
// many, for those that have it.
class WorkTable {
 public:
  WorkTable(std::span<const Sample> samples, size_t labels)
      : samples_(samples), labels_(labels) {}

  // Returns how many lessons it has counted within the limits.
  size_t Count(const FitOptions& options) {
    const size_t max_features = options.max_memory / kMinBytesPerFeature;
    index_.Reserve(std::min(EstimateVocabulary(samples_), max_features));
    totals_.sizes.resize(labels_);
    for (const Sample& sample : samples_) {
      const SparseVector& vector = sample.features.vector;
      PrefetchKeys(samples_, totals_.lessons + 1);
      for (int section = 0; section < kSections; ++section) {
        const auto keys = vector.Part(section, vector.keys);
        const size_t before = index_.size();
        for (uint32_t* lessons : Open(keys)) ++*lessons;
        totals_.vocabulary[section] += index_.size() - before;
        totals_.sizes[sample.label][section] += keys.size();
      }
      if (index_.size() > max_features || options.stop.stop_requested()) break;
      ++totals_.lessons;
    }
    if (totals_.lessons < samples_.size()) return totals_.lessons;
    MakeRows();
    for (size_t i = 0; i < samples_.size(); ++i) CountLabels(i);
    return samples_.size();
  }

  const Totals& totals() const { return totals_; }

  // Works out each slot's part of the formula with one lesson left out.
  void Weigh(const Formula& formula, uint32_t flagged) {
    Slot* const slots = slots_.mutable_data();
    for (size_t first = 0; first < slots_.size(); first += slots[first].room) {
      const std::span row(slots + first, slots[first].size);
      const uint32_t* const counts = &counts_[first];
      Formula::Spread spread(formula, row[0].section);
      uint32_t lessons = 0;
      uint32_t flagged_lessons = 0;
      for (size_t i = 0; i < row.size(); ++i) {
        if (counts[i] == 0) continue;
        spread.Add(row[i].label, formula.Evidence(counts[i]));
        lessons += counts[i];
        if (row[i].label == flagged) flagged_lessons = counts[i];
      }
      const int rarity = formula.Rarity(lessons - 1);
      const float g = formula.BayesShare(rarity) * kOneInSlot;
      for (size_t i = 0; i < row.size(); ++i) {
        if (counts[i] == 0) continue;
        Slot& slot = row[i];
        const float with = formula.Evidence(counts[i]);
        const float without = formula.Evidence(counts[i] - 1);
        slot.bayes = static_cast<int16_t>(g * with);
        slot.bayes_without = static_cast<int16_t>(g * without);
        slot.gain = static_cast<int16_t>(
            formula.Gain(spread.WidthWith(slot.label, with, without), rarity) *
            kOneInSlot);
        slot.rarity = rarity;
        slot.resembles = flagged_lessons > (slot.label == flagged ? 1U : 0U);
      }
    }
  }

  // Finds the rows of one section of a lesson, for the next two methods.
  void Select(std::span<const uint32_t> keys, std::span<const int32_t> terms) {
    rows_.resize(keys.size());
    terms_.resize(keys.size());
    index_.Find(keys, rows_.data());
    size_t size = 0;
    unique_terms_ = 0;
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool unique = rows_[i] >= kUnique;
      unique_terms_ += unique ? terms[i] : 0;
      rows_[size] = rows_[i];
      terms_[size] = terms[i];
      size += unique ? 0 : 1;
    }
    rows_.resize(size);
    for (const uint32_t row : rows_) __builtin_prefetch(&slots_[row]);
  }

  // The sums under x in the formula, without the labels' sizes.
  struct Sums {
    std::vector<double> weights;
    double reach = 0, bayes_share = 0, resemblance = 0;
  };

  // Scores the selected features as if a lesson of `label` were not counted.
  void Sum(uint32_t label, const Formula& formula, Sums* sums) {
    weights_.assign(labels_, 0);
    int64_t* const weights = weights_.data();
    int64_t own_bayes = 0;
    // A feature that is unknown has a gain of 1, and is as rare as can be.
    int64_t reach = unique_terms_ * kOneInSlot;
    int64_t rarity = 0;
    int64_t resembling = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Slot* const row = &slots_[rows_[i]];
      const Slot& own = row[Place(row, label)];
      const int64_t term = terms_[i];
      const int64_t gain = term * own.gain;
      for (const Slot& slot : std::span(row, row->size)) {
        weights[slot.label] +=
            term * Step::kOne * slot.bayes + gain * slot.steps;
      }
      own_bayes += term * (own.bayes - own.bayes_without);
      reach += gain;
      rarity += term * own.rarity;
      resembling += term * own.rarity * own.resembles;
    }
    weights[label] -= own_bayes * Step::kOne;
    constexpr double kUnit = 1.0 / kOneInSlot / Weights::kOneTerm;
    sums->weights.resize(labels_);
    for (size_t c = 0; c < labels_; ++c) {
      sums->weights[c] = static_cast<double>(weights[c]) * (kUnit / Step::kOne);
    }
    sums->reach = static_cast<double>(reach) * kUnit;
    sums->bayes_share =
        static_cast<double>(rarity) * formula.BayesShare(1) / Weights::kOneTerm;
    sums->resemblance =
        static_cast<double>(resembling) /
        static_cast<double>(rarity + unique_terms_ * Weights::kMaxRarity);
  }

  // Adds a step to the selected features.
  void Add(uint32_t label, const Step& step) {
    if (step.amount == 0) return;
    Slot* const slots = slots_.mutable_data();
    for (const uint32_t first : rows_) {
      Slot* const row = slots + first;
      AddWrapping(step.amount, &row[Place(row, label)].steps);
      if (const size_t rival = Place(row, step.rival); rival < row->size) {
        AddWrapping(-int64_t{step.amount}, &row[rival].steps);
      } else {
        strays_.push_back({first, step.rival, step.amount});
      }
    }
  }

  CountTable Finish() && {
    Array<CountTable::Entry> entries(1);
    entries.Reserve(slots_.size() + 2 * samples_.size());
    std::vector<CountTable::Entry> row(labels_ + Trace().steps.size());
    const auto append = [&](size_t size) {
      const size_t place = entries.Extend(size);
      std::copy_n(row.begin(), size, entries.mutable_data() + place);
      return static_cast<uint32_t>(place);
    };
    std::vector<uint32_t> shared(samples_.size() * kSections);
    for (size_t i = 0; i < shared.size(); ++i) {
      if (!has_unique_[i]) continue;
      const Sample& sample = samples_[i / kSections];
      shared[i] = append(CountTable::AddTo(
          {sample.label, static_cast<int>(i % kSections), 1, sample.trace}, 1,
          row.data(), 0));
    }
    // A row's first count makes way for its place in the finished table.
    std::ranges::sort(strays_, {}, [](const Stray& stray) {
      return std::pair(stray.row, stray.label);
    });
    std::span<const Stray> strays = strays_;
    uint32_t* const places = counts_.mutable_data();
    for (size_t first = 0; first < slots_.size(); first += slots_[first].room) {
      places[first] = append(Spell(first, &strays, row.data()));
    }
    index_.ChangeEach([&](uint32_t /*key*/, uint32_t& value) {
      value = (value >= kUnique ? shared.data() : places)[value % kUnique];
    });
    return {std::move(index_), std::move(entries)};
  }

 private:
  static constexpr int kOneInSlot = 1024;
  // In the index, this plus the number of a lesson's section stands for a
  // feature that no other lesson has. Any other value is the place of a row.
  static constexpr uint32_t kUnique = uint32_t{1} << 31;

  struct Slot {
    uint32_t size : 12;  // These three are set in a row's first slot.
    uint32_t room : 12;
    uint32_t section : 1;
    uint32_t rarity : 6;
    uint32_t resembles : 1;  // Whether another flagged lesson has the feature.
    uint16_t label;
    // g * Evidence(), and that for one lesson less of this label; and q then.
    int16_t bayes, bayes_without, gain;
    int32_t steps;
  };
  static_assert(kMaxLabelNumbers < 1 << 12 && sizeof(Slot) == 16);

  // A rival's part of a step, on a feature that has no slot for it. The passes
  // do without these.
  struct Stray {
    uint32_t row;
    uint16_t label;
    int32_t amount;
  };

  static void AddWrapping(int64_t amount, int32_t* sum) {
    *sum = static_cast<int32_t>(*sum + amount);
  }

  // The row's size, if the label has no slot in it.
  size_t Place(const Slot* row, uint32_t label) const {
    if (row->room == labels_) return label;
    size_t place = 0;
    while (place < row->size && row[place].label != label) ++place;
    return place;
  }

  std::span<uint32_t* const> Open(std::span<const uint32_t> keys) {
    opened_.resize(keys.size());
    index_.Open(keys, opened_.data());
    return opened_;
  }

  // Turns the index's numbers of lessons into places of empty rows.
  void MakeRows() {
    constexpr size_t kLabelsPerLesson = 8;
    std::vector<uint16_t> rooms(index_.size() + 1);
    size_t rows = 0;
    uint32_t end = 0;
    index_.ChangeEach([&](uint32_t /*key*/, uint32_t& value) {
      const uint32_t shared = value > 1 ? 1 : 0;
      rooms[rows] = value * kLabelsPerLesson >= labels_ ? labels_ : value;
      value = kUnique - shared * (kUnique - end);
      end += shared * rooms[rows];
      rows += shared;
    });
    slots_ = Array<Slot>(end);
    counts_ = Array<uint32_t>(end);
    Slot* row = slots_.mutable_data();
    for (const uint16_t room : std::span(rooms).first(rows)) {
      row->room = room;
      if (room == labels_) {
        row->size = room;
        for (uint16_t c = 0; c < room; ++c) row[c].label = c;
      }
      row += room;
    }
    has_unique_.resize(samples_.size() * kSections);
  }

  void CountLabels(size_t lesson) {
    const Sample& sample = samples_[lesson];
    const SparseVector& vector = sample.features.vector;
    PrefetchKeys(samples_, lesson + 1);
    Slot* const slots = slots_.mutable_data();
    uint32_t* const counts = counts_.mutable_data();
    for (int section = 0; section < kSections; ++section) {
      const auto number = static_cast<uint32_t>(lesson * kSections + section);
      const auto values = Open(vector.Part(section, vector.keys));
      rows_.resize(values.size());
      size_t size = 0;
      for (uint32_t* value : values) {
        const uint32_t unique = *value / kUnique;
        rows_[size] = *value;
        size += 1 - unique;
        *value |= number & -unique;
      }
      has_unique_[number] = size < values.size();
      for (const uint32_t first : std::span(rows_).first(size)) {
        Slot* const row = slots + first;
        const size_t place = Place(row, sample.label);
        if (place == row->size) row[row->size++].label = sample.label;
        row->section = section;
        ++counts[first + place];
      }
    }
  }

  // Writes out the row at `first` with its strays, and returns its size.
  size_t Spell(size_t first, std::span<const Stray>* strays,
               CountTable::Entry* row) const {
    size_t size = 0;
    for (size_t i = first; i < first + slots_[first].size; ++i) {
      row[size] = {.label = slots_[i].label,
                   .count = counts_[i],
                   .fitted_steps = slots_[i].steps};
      size += counts_[i] != 0 || slots_[i].steps != 0 ? 1 : 0;
    }
    for (; !strays->empty() && strays->front().row == first;
         *strays = strays->subspan(1)) {
      const Stray& stray = strays->front();
      if (row[size - 1].label != stray.label) row[size++] = {stray.label};
      AddWrapping(-int64_t{stray.amount}, &row[size - 1].fitted_steps);
    }
    row->row_size = size;
    row->section = slots_[first].section;
    return size;
  }

  const std::span<const Sample> samples_;
  const size_t labels_;
  Totals totals_;
  KeyIndex index_;
  Array<Slot> slots_;
  Array<uint32_t> counts_;  // One for each slot.
  std::vector<Stray> strays_;
  std::vector<bool> has_unique_;  // For each section of each lesson.

  // Of the section in hand.
  std::vector<uint32_t*> opened_;
  std::vector<uint32_t> rows_;
  std::vector<int32_t> terms_;
  int64_t unique_terms_ = 0;
  std::vector<int64_t> weights_;
};

// Goes over the lessons and corrects the table's mistakes.
class Corrector {
 public:
  Corrector(const Formula& formula, WorkTable* table)
      : formula_(formula), table_(table), labels_(formula.label_count()) {
    std::iota(labels_.begin(), labels_.end(), 0);
    for (int section = 0; section < kSections; ++section) {
      for (const Totals::BySection& size : formula.totals().sizes) {
        log_sizes_[section].push_back(formula.LogSize(section, size[section]));
      }
    }
  }

  // Returns the scores that the lesson had before.
  Scores* Correct(const Sample& sample, const StepBounds& bounds) {
    const SparseVector& vector = sample.features.vector;
    const std::span<const int32_t> terms = formula_.TermWeights(vector);
    scores_.values.assign(labels_.size(), 0);
    scores_.header_values.clear();
    double resemblance = 0;
    int sections = 0;
    for (int section = 0; section < kSections; ++section) {
      const auto keys = vector.Part(section, vector.keys);
      if (keys.empty()) continue;
      table_->Select(keys, vector.Part(section, terms));
      table_->Sum(sample.label, formula_, &sums_);
      const double scale = formula_.Scale(section, keys.size());
      std::vector<double>& values = sums_.weights;
      for (size_t c = 0; c < values.size(); ++c) {
        values[c] =
            scale * (values[c] - sums_.bayes_share * log_sizes_[section][c]);
        scores_.values[c] += values[c];
      }
      if (section == kHeaders) scores_.header_values = values;
      resemblance += sums_.resemblance;
      ++sections;
      for (const Step& step : TakeSteps(
               {sample.label, section, values, labels_, scale, sums_.reach},
               bounds, sample.trace)) {
        table_->Add(sample.label, step);
      }
    }
    scores_.resemblance = resemblance / std::max(sections, 1);
    return &scores_;
  }

 private:
  const Formula& formula_;
  WorkTable* const table_;
  std::vector<uint32_t> labels_;
  std::array<std::vector<double>, kSections> log_sizes_;
  WorkTable::Sums sums_;
  Scores scores_;
};

}  // namespace

Fitted Fit(std::span<const Sample> samples, size_t labels, uint32_t flagged,
           const Tuning& tuning, double alpha, const FitOptions& options) {
  WorkTable table(samples, labels);
  const size_t count = table.Count(options);
  if (count < samples.size()) return {count};
  const Formula formula(tuning, alpha, table.totals());
  table.Weigh(formula, flagged);

  uint64_t features = 0;
  for (const Totals::BySection& size : table.totals().sizes) {
    features += size[kBody] + size[kHeaders];
  }
  const size_t passes = features <= kMaxFeaturesForTwoPasses ? 2 : 1;
  const double max_step =
      tuning.max_step * (passes == 1 ? kSinglePassFactor : 1);
  Corrector corrector(formula, &table);
  for (size_t done = 0; done < passes * count; ++done) {
    if (options.stop.stop_requested()) return {};
    const double left =
        1 - static_cast<double>(done) / static_cast<double>(passes * count);
    const double cooling = std::min(1.0, left / tuning.cooling_share);
    const Sample& sample = samples[done % count];
    PrefetchKeys(samples, done % count + 1);
    Scores* const held_out = corrector.Correct(
        sample, {tuning.margin, cooling * tuning.max_loss, cooling * max_step});
    if (done < count) options.held_out(sample, held_out);
  }
  return {count, table.totals(), std::move(table).Finish()};
}

CountTable Recount(std::span<const Sample> samples, size_t labels) {
  WorkTable table(samples, labels);
  table.Count({});
  std::vector<int32_t> terms;
  for (const Sample& sample : samples) {
    const SparseVector& vector = sample.features.vector;
    terms.resize(vector.keys.size());
    for (const Step& step : sample.trace->steps) {
      if (step.amount == 0) continue;
      table.Select(vector.Part(step.section, vector.keys), terms);
      table.Add(sample.label, step);
    }
  }
  return std::move(table).Finish();
}

uint64_t MinMemoryBytes(uint64_t features) {
  return features * kMinBytesPerFeature;
}

}  // namespace tamis
