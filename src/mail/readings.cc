#include "mail/readings.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "text/reading_order.h"
#include "util/strings.h"

namespace tamis {
namespace {

struct Stretch {
  size_t start, end;

  bool operator==(const Stretch&) const = default;
};

// Whether the words round a stretch depend on whether it shows.
bool IsInsideWord(std::string_view text, Stretch stretch) {
  const bool after = IsInWordAt(text, stretch.end);
  if (IsInWordBefore(text, stretch.start)) {
    return after || IsInWordAt(text, stretch.start);
  }
  return after && IsInWordBefore(text, stretch.end);
}

std::string Without(std::string_view text, std::span<const Stretch> stretches) {
  std::string kept;
  size_t done = 0;
  for (const auto [start, end] : stretches) {
    kept.append(text, done, start - done);
    done = end;
  }
  return kept.append(text, done);
}

}  // namespace

std::vector<std::string> ReadingsOf(std::string_view text,
                                    const Doubts& doubts) {
  // Stretches with more doubts than their surroundings nest as elements do. To
  // try each with each would take exponential time. Of those inside words, all
  // that hold no other are left out together, and so are all that none holds.
  std::vector<Stretch> inner;
  std::vector<Stretch> outer;
  std::vector<Doubts::Run> open;
  for (Doubts::Run run : doubts.runs()) {
    const size_t end = run.start;
    for (; !open.empty() && open.back().count > run.count; open.pop_back()) {
      run.start = open.back().start;
      const Stretch stretch = {run.start, end};
      if (!IsInsideWord(text, stretch)) continue;
      const auto holds_last = [&] {
        return !outer.empty() && outer.back().start >= stretch.start;
      };
      if (!holds_last()) inner.push_back(stretch);
      while (holds_last()) outer.pop_back();
      outer.push_back(stretch);
    }
    if (run.count > (open.empty() ? 0 : open.back().count)) open.push_back(run);
  }

  std::vector<std::string> readings;
  if (!inner.empty()) readings.push_back(Without(text, inner));
  if (outer != inner) readings.push_back(Without(text, outer));
  if (auto joined = WithoutThinSpaces(text)) {
    readings.push_back(*std::move(joined));
  }
  if (!readings.empty()) readings.emplace_back(text);
  return readings;
}

std::optional<std::string> WithoutHidden(std::string_view text,
                                         const Doubts& doubts) {
  constexpr size_t kFewWordsBytes = 50;
  const std::vector<Doubts::Run>& runs = doubts.runs();
  std::vector<Stretch> hidden;
  size_t bytes = 0;
  for (size_t i = 1; i < runs.size(); ++i) {
    if (runs[i - 1].count < Doubts::kHidden) continue;
    hidden.push_back({runs[i - 1].start, runs[i].start});
    bytes += runs[i].start - runs[i - 1].start;
  }
  if (bytes <= kFewWordsBytes) return std::nullopt;
  return Without(text, hidden);
}

std::string MergeReadings(std::span<const std::string> readings) {
  std::string merged;
  absl::flat_hash_set<absl::string_view> lines;
  for (const std::string& reading : readings) {
    const bool first = &reading == readings.data();
    for (std::string_view rest = reading; !rest.empty();) {
      const std::string_view line = TakeUntil(&rest, '\n');
      if (lines.insert(ToAbsl(line)).second || first) {
        merged.append(line) += '\n';
      }
    }
  }
  return merged;
}

}  // namespace tamis
