#include "server/claims.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_set.h"

namespace tamis {

std::vector<size_t> Claims::Choose(std::string_view labeller,
                                   std::span<const uint64_t> keys,
                                   size_t count) {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(claims_, [&](const Claim& claim) {
    return claim.labeller == labeller || now - claim.time > kLifetime;
  });
  absl::flat_hash_set<uint64_t> taken;
  for (const Claim& claim : claims_)
    taken.insert(claim.keys.begin(), claim.keys.end());

  std::vector<size_t> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  const auto is_taken = [&](size_t i) { return taken.contains(keys[i]); };
  // Whoever has the last rows may have gone home.
  if (!std::ranges::all_of(places, is_taken)) std::erase_if(places, is_taken);
  places.resize(std::min(places.size(), count));

  if (claims_.size() == kMaxLabellers) claims_.pop_front();
  Claim& claim = claims_.emplace_back(Claim{std::string(labeller), now});
  for (const size_t place : places) claim.keys.push_back(keys[place]);
  return places;
}

}  // namespace tamis
