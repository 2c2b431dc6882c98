#ifndef TAMIS_SERVER_CLAIMS_H_
#define TAMIS_SERVER_CLAIMS_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tamis {

// The documents that each person was last given to label, so that people who
// label one file get different ones. Thread-safe.
class Claims {
 public:
  static constexpr size_t kMaxLabellers = 50;
  static constexpr auto kLifetime = std::chrono::minutes(30);

  // Chooses the first `count` of the documents with these `keys` that nobody
  // else has, and returns their places. Only if others have them all does it
  // choose among those. The choice replaces the labeller's last one.
  std::vector<size_t> Choose(std::string_view labeller,
                             std::span<const uint64_t> keys, size_t count);

 private:
  struct Claim {
    std::string labeller;
    std::chrono::steady_clock::time_point time;
    std::vector<uint64_t> keys;
  };

  std::mutex mutex_;
  std::deque<Claim> claims_;  // The oldest first.
};

}  // namespace tamis

#endif  // TAMIS_SERVER_CLAIMS_H_
