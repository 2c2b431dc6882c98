#ifndef TAMIS_SERVER_TRAFFIC_H_
#define TAMIS_SERVER_TRAFFIC_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace tamis {

// What one model has been asked since the daemon started. Thread-safe.
struct Traffic {
  using Counter = std::atomic<uint64_t>;

  static constexpr std::array<std::string_view, 5> kStatuses = {
      "sure", "unsure", "not-ready", "unscanned", "error"};
  static constexpr std::array<int64_t, 12> kLatencyBoundsMicros = {
      10, 25, 50, 100, 250, 500, 1000, 2500, 10000, 50000, 250000, 1000000};

  void CountVerdict(std::string_view status, bool is_spam,
                    std::chrono::steady_clock::duration took) {
    const auto nanoseconds = std::chrono::nanoseconds(took).count();
    ++verdicts[static_cast<size_t>(std::ranges::find(kStatuses, status) -
                                   kStatuses.begin())];
    if (is_spam) ++spam;
    ++latencies[static_cast<size_t>(
        std::ranges::lower_bound(kLatencyBoundsMicros, nanoseconds / 1000) -
        kLatencyBoundsMicros.begin())];
    total_nanoseconds += static_cast<uint64_t>(nanoseconds);
  }

  std::array<Counter, kStatuses.size()> verdicts{};
  Counter spam = 0;  // Sure spam.
  std::array<Counter, kLatencyBoundsMicros.size() + 1> latencies{};
  Counter total_nanoseconds = 0;
  std::array<Counter, 6> outcomes{};  // By Outcome.
  Counter failed_changes = 0;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_TRAFFIC_H_
