#ifndef TAMIS_SERVER_TRAFFIC_H_
#define TAMIS_SERVER_TRAFFIC_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/recent.h"
#include "tamis/classifier.h"

namespace tamis {

// What is counted and logged of a verdict.
struct VerdictNote {
  static VerdictNote Of(const Result& result) {
    return {Name(result.certainty), result.label, result.probability,
            result.unfamiliar, result.flagged};
  }

  std::string_view status;  // One of Traffic::kStatuses.
  std::string_view label;   // The rest have a meaning only if there is one.
  double probability = 0;
  double unfamiliar = 0;
  bool flagged = false;
};

// What one model has been asked. Thread-safe.
class Traffic {
 public:
  static constexpr std::array<std::string_view, 6> kStatuses = {
      "sure", "unsure", "trusted", "not-ready", "unscanned", "error"};
  static constexpr std::array<int64_t, 12> kLatencyBoundsMicros = {
      10, 25, 50, 100, 250, 500, 1000, 2500, 10000, 50000, 250000, 1000000};

  // All but `recent` are since the daemon started.
  struct Counts {
    std::array<uint64_t, kStatuses.size()> verdicts{};
    std::map<std::string, uint64_t, std::less<>> labels;  // Of the verdicts.
    uint64_t spam = 0;                                    // Flagged.
    std::array<uint64_t, kLatencyBoundsMicros.size() + 1> latencies{};
    std::chrono::nanoseconds total_time{};
    std::array<uint64_t, kOutcomes> outcomes{};  // By Outcome.
    uint64_t failed_changes = 0;
    FadingMean unfamiliar;
    RecentVerdicts recent;
  };

  explicit Traffic(const RecentVerdicts& recent) : counts_{.recent = recent} {}

  void CountVerdict(const VerdictNote& verdict, std::chrono::nanoseconds took);
  void CountChange(const Change& change,
                   const absl::StatusOr<Receipt>& receipt);

  // Adds a warning as RecentVerdicts does, or if texts
  // have stopped resembling the lessons.
  void Warn(ModelInfo* info) const;

  Counts counts() const;
  RecentVerdicts recent() const;

 private:
  mutable std::mutex mutex_;
  Counts counts_;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_TRAFFIC_H_
