#include "model/footprint.h"

#include <bit>

#include "model/copies.h"
#include "text/numbers.h"
#include "text/row.h"
#include "util/hash.h"

namespace tamis {

Footprint::Footprint(const ModelOptions& options, size_t labels, uint64_t limit)
    : options_(options),
      labels_(labels),
      sampling_bits_(static_cast<int>(std::bit_width(limit >> 23))) {}

uint64_t Footprint::AtMost(uint64_t lesson_bytes) const {
  const uint64_t keys = lesson_bytes / sizeof(uint32_t);
  if (options_.kind == Kind::kTable) {
    return keys *
           (BytesOfCategory("four") + kCategoryCountBytes + kMomentsBytes);
  }
  if (options_.kind != Kind::kCorrected) {
    return keys * (kKeyBytes + 2 * kCountBytes);
  }
  if (options_.per_user) return keys * kLayerBytes;
  if (options_.multi_label) return keys * FeatureBytes(labels_, labels_);
  return keys *
         std::max(FeatureBytes(1, labels_), FeatureBytes(2, labels_) / 2);
}

bool Footprint::IsSampled(uint64_t hash) const {
  return (hash * 0x9e3779b97f4a7c15U >> 1 >> (63 - sampling_bits_)) == 0;
}

void Footprint::AddOnce(uint64_t hash, uint64_t bytes) {
  if (IsSampled(hash) && met_.insert(hash).second) sampled_bytes_ += bytes;
}

void Footprint::Add(const Sample& lesson) {
  if (lesson.personal()) return AddPersonal(lesson);
  const uint64_t label_hash = Hash(lesson.label_names);
  if (options_.kind == Kind::kTable) return AddRow(lesson, label_hash);
  const bool corrected = options_.kind == Kind::kCorrected;
  if (corrected &&
      !met_.insert(Mix(Fingerprint(lesson.features), label_hash)).second) {
    return;
  }
  const auto labels = static_cast<uint32_t>(
      1 + std::ranges::count(lesson.label_names, kLabelSeparator));
  for (const uint32_t key : lesson.features.vector.keys) {
    if (!IsSampled(key)) continue;
    uint32_t& lessons = lessons_by_key_[key];
    if (!corrected) {
      // Rows have room up to a power of two.
      if (std::exchange(lessons, 1) == 0) {
        sampled_bytes_ += kKeyBytes - kCountBytes;
      }
      if (met_.insert(Mix(key, label_hash)).second) {
        sampled_bytes_ += 2 * kCountBytes;
      }
    } else if (lessons == 0) {
      sampled_bytes_ += FeatureBytes(lessons = 1, labels_);
    } else {
      sampled_bytes_ -= FeatureBytes(lessons, labels_);
      sampled_bytes_ += FeatureBytes(lessons += labels, labels_);
    }
  }
}

// Each feature has a count for the lesson's label, and a step against a rival.
void Footprint::AddPersonal(const Sample& lesson) {
  if (!options_.per_user) return;
  const uint64_t user = Hash(lesson.features.user);
  AddOnce(user, kLayerBytes);
  for (const uint32_t key : lesson.features.vector.keys) {
    AddOnce(Mix(user, key), kLayerSlack * (kKeyBytes + 3 * kCountBytes));
  }
}

void Footprint::AddRow(const Sample& lesson, uint64_t label_hash) {
  ForEachCell(lesson.features.row, [&](auto name, auto value) {
    Column& column = columns_[ToAbsl(name)];
    const bool number = PlainValue(value).has_value();
    ++column.cells;
    column.numbers += number ? 1 : 0;
    if (number) AddOnce(Hash(name, label_hash), kMomentsBytes);
    if (number &&
        IsNumericColumn(name, column.numbers, column.cells, options_)) {
      return;
    }
    const uint64_t category = Hash(value, Hash(name));
    AddOnce(category, BytesOfCategory(value));
    AddOnce(Mix(category, label_hash), kCategoryCountBytes);
  });
}

}  // namespace tamis
