#include "model/vocabulary.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "util/buffer.h"

namespace tamis {
namespace {

// Lessons are taken in no order that the hardware could foresee.
void PrefetchKeys(std::span<const Sample> samples, size_t i) {
  if (i < samples.size()) PrefetchBytes(samples[i].features.vector.keys);
}

// Counts the different keys among one in kSampling, in an eighth of the lessons
// and in a quarter. Each later doubling brings a little less growth.
size_t EstimateSize(std::span<const Sample> samples) {
  constexpr uint32_t kSampling = 128;
  absl::flat_hash_set<uint32_t> chosen;
  size_t in_eighth = 0;
  for (size_t i = 0; i < samples.size() / 4; ++i) {
    PrefetchKeys(samples, i + 2);
    if (i == samples.size() / 8) in_eighth = chosen.size();
    for (const uint32_t key : samples[i].features.vector.keys) {
      if ((key >> 1) % kSampling == 1) chosen.insert(key);  // Bit 0: section.
    }
  }
  const auto in_quarter = static_cast<double>(chosen.size());
  const double growth =
      std::min(in_quarter / static_cast<double>(in_eighth + 1), 2.0);
  return static_cast<size_t>(in_quarter * kSampling * growth * growth * 0.9);
}

}  // namespace

uint32_t* Vocabulary::Room(size_t first, size_t size) {
  if (const size_t end = first + size + kLookAhead; lists_.size() < end) {
    repeats_.Extend(end - lists_.size());
    lists_.Extend(end - lists_.size());
  }
  return lists_.mutable_data() + first;
}

// Numbers the keys of the lessons from `first` on, as many as make looking them
// up together worthwhile, and returns where it stopped. The numbers go to the
// lists, from `place` on.
size_t Vocabulary::Number(size_t first, size_t place) {
  constexpr size_t kKeysAtOnce = 1500;
  keys_.clear();
  size_t last = first;
  for (; last < samples_.size() && keys_.size() < kKeysAtOnce; ++last) {
    PrefetchKeys(samples_, last + 4);
    const std::span<const uint32_t> keys = samples_[last].features.vector.keys;
    keys_.insert(keys_.end(), keys.begin(), keys.end());
  }
  GrowTo(keys_.size(), &new_places_);
  GrowTo(keys_.size(), &opened_);
  uint32_t* const numbers = Room(place, keys_.size());
  std::fill_n(numbers, keys_.size(), 0);
  index_.Find(keys_, numbers);
  size_t count = 0;
  for (uint32_t i = 0; i < keys_.size(); ++i) {
    keys_[count] = keys_[i];
    new_places_[count] = i;
    count += numbers[i] == 0 ? 1 : 0;
    __builtin_prefetch(&values_[numbers[i]]);
  }
  index_.Open({keys_.data(), count}, opened_.data());
  auto next = static_cast<uint32_t>(values_.size());
  for (size_t i = 0; i < count; ++i) {
    uint32_t& number = *opened_[i];  // Two of these lessons may bring it.
    const auto fresh = static_cast<uint32_t>(number == 0);
    numbers[new_places_[i]] = number |= next & -fresh;
    next += fresh;
  }
  values_.Extend(next - values_.size());
  return last;
}

// Counts one section of a lesson, whose features have these numbers.
void Vocabulary::CountSection(size_t lesson, int section,
                              std::span<const uint32_t> numbers,
                              Totals* totals) {
  uint32_t* const values = values_.mutable_data();
  uint32_t highest = 0;
  for (const uint32_t number : numbers) {
    // As a signed number, a value with kUnique is below that of one lesson.
    values[number] = kSections + std::max(static_cast<int32_t>(values[number]),
                                          kSections + section);
    highest = std::max(highest, number);
  }
  // The features that are new have the next numbers.
  const size_t met = totals->vocabulary[kBody] + totals->vocabulary[kHeaders];
  const size_t fresh = std::max<size_t>(highest, met) - met;
  std::fill_n(values + met + 1, fresh, kUnique + lesson * kSections + section);
  totals->vocabulary[section] += fresh;
  for (const uint32_t c : samples_[lesson].labels) {
    totals->sizes[c][section] += numbers.size();
  }
}

void Vocabulary::Count(const FitOptions& options, Totals* totals) {
  const size_t estimate = EstimateSize(samples_);
  index_.Reserve(estimate);
  values_.Reserve(estimate / 4 * 5);
  size_t all = 0;
  for (const Sample& sample : samples_)
    all += sample.features.vector.keys.size();
  const size_t max_listed =
      std::min(all, options.spare_bytes / (sizeof(uint32_t) + sizeof(uint8_t)));
  lists_.Reserve(max_listed + max_listed / 8);
  repeats_.Reserve(max_listed + max_listed / 8);

  size_t end = 0;
  for (size_t lesson = 0; lesson < samples_.size();) {
    if (options.stop.stop_requested()) return;
    size_t next = end;
    for (const size_t last = Number(lesson, end); lesson < last; ++lesson) {
      const SparseVector& vector = samples_[lesson].features.vector;
      for (int section = 0; section < kSections; ++section) {
        const size_t size = vector.Part(section, vector.keys).size();
        if (size > 0)
          CountSection(lesson, section, {&lists_[next], size}, totals);
        next += size;
        if (listed_ == lesson * kSections + section && next <= max_listed) {
          end = next;
          ++listed_;
        }
      }
      totals->lessons += samples_[lesson].labels.size();
    }
  }
  // A mapped file can be overwritten, and its lessons then have unknown keys.
  values_.mutable_data()[0] = kUnique;
  if (totals->lessons == samples_.size()) return;
  for (const Sample& sample : samples_) CountFurtherLabels(sample);
}

void Vocabulary::CountFurtherLabels(const Sample& sample) {
  if (sample.labels.size() == 1) return;
  const std::span<const uint32_t> keys = sample.features.vector.keys;
  new_places_.assign(keys.size(), 0);
  index_.Find(keys, new_places_.data());
  uint32_t* const values = values_.mutable_data();
  for (const uint32_t number : new_places_) {
    if (values[number] >= kUnique) continue;
    values[number] += kSections * (sample.labels.size() - 1);
  }
}

Vocabulary::Selection Vocabulary::Select(size_t lesson, int section) {
  const SparseVector& vector = samples_[lesson].features.vector;
  const auto keys = vector.Part(section, vector.keys);
  const size_t place = lesson * kSections + section;
  const auto selection = [&](size_t first, size_t size) -> Selection {
    return {{&lists_[first], size}, &repeats_[first], keys.size() - size};
  };
  if (place + 1 < starts_.size()) {
    return selection(starts_[place], starts_[place + 1] - starts_[place]);
  }

  const size_t first = starts_.back();
  uint32_t* const list = Room(first, keys.size());
  const uint32_t* numbers = list;
  if (place < listed_) {
    numbers = &lists_[next_numbers_];
    next_numbers_ += keys.size();
    PrefetchBytes(samples_[std::min(lesson + 3, samples_.size() - 1)]
                      .features.vector.repeats);
  } else {
    if (section == kBody) PrefetchKeys(samples_, lesson + 1);
    std::fill_n(list, keys.size(), 0);
    index_.Find(keys, list);
  }
  uint8_t* const repeats = repeats_.mutable_data() + first;
  std::fill_n(repeats, keys.size(), 1);
  const size_t skipped = section == kBody ? 0 : vector.body_size;
  for (const Repeat repeat : vector.repeats) {
    const size_t i = repeat.place - skipped;
    if (i < keys.size()) repeats[i] = repeat.count;
  }
  const uint32_t* const values = &values_[0];
  size_t size = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    __builtin_prefetch(values + numbers[i + kLookAhead]);
    const uint32_t value = values[numbers[i]];
    list[size] = value;
    repeats[size] = repeats[i];
    size += 1 - value / kUnique;
  }
  if (place < listed_) starts_.push_back(first + size);
  return selection(first, size);
}

KeyIndex Vocabulary::Finish() && {
  index_.ChangeEach([values = &values_[0]](uint32_t /*key*/, uint32_t& value) {
    value = values[value];
  });
  return std::move(index_);
}

}  // namespace tamis
