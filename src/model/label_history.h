#ifndef TAMIS_MODEL_LABEL_HISTORY_H_
#define TAMIS_MODEL_LABEL_HISTORY_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "model/label_book.h"

namespace tamis {

// How a label's shared lessons came, as far as their order tells anything.
struct LabelHistory {
  static constexpr size_t kRecentLessons = 200;

  std::string_view name;
  // Its part of the latest kRecentLessons, without those that were given
  // together with another label's.
  uint64_t recent = 0;
  bool resumed = false;  // Another label's lessons came after its first.
};

// The label of nearly all recent feedback, or empty.
std::string_view OneSidedLabel(const LabelBook& labels,
                               std::span<const LabelHistory> history);

}  // namespace tamis

#endif  // TAMIS_MODEL_LABEL_HISTORY_H_
