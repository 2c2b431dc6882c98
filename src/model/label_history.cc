#include "model/label_history.h"

#include <algorithm>
#include <vector>

namespace tamis {

std::string_view OneSidedLabel(const LabelBook& labels,
                               std::span<const LabelHistory> history) {
  constexpr double kOneSidedShare = 0.95;
  for (const LabelHistory& label : history) {
    if (static_cast<double>(label.recent) <
        kOneSidedShare * LabelHistory::kRecentLessons) {
      continue;
    }
    const std::vector<uint32_t> active = labels.Active();
    const uint32_t own = labels.Find(label.name);
    if (active.size() < 2 || own == kNoLabel) continue;
    // A label that came last and is no larger than the others was just sorted.
    const auto is_outgrown = [&](uint32_t other) {
      return other == own ||
             4 * labels[own].counts.lessons >= 5 * labels[other].counts.lessons;
    };
    if (label.resumed || std::ranges::all_of(active, is_outgrown)) {
      return label.name;
    }
  }
  return {};
}

}  // namespace tamis
