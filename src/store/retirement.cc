#include "store/retirement.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"

namespace tamis {
namespace {

// A rare label's last kEnough lessons retire as if it had 1 / kRarePart of an
// even share of all lessons.
constexpr double kEnough = 100;
constexpr double kRarePart = 16;

// How many lessons a label has had for each that it has now.
double Thinning(const Ledger::Label& label) {
  return 1 + static_cast<double>(label.retired) /
                 static_cast<double>(std::max<uint64_t>(label.counted, 1));
}

// A lesson with several labels goes with the rarest of them.
uint32_t RarestLabel(const Ledger& ledger, const Ledger::Entry& entry) {
  return std::ranges::min(
      ledger.lists()[entry.list].labels, {}, [&](uint32_t c) {
        const Ledger::Label& label = ledger.labels()[c];
        const std::string_view name = label.name;
        return std::pair(label.counted + label.retired, name);
      });
}

bool GoesFirst(const Ledger::Entry& entry) {
  return entry.origin == Origin::kGuess || entry.weightless();
}

}  // namespace

std::vector<uint32_t> RetirementOrder(const Ledger& ledger, bool personal,
                                      size_t count) {
  const std::span<const Ledger::Entry> entries = ledger.entries();
  // Each lesson gets the share of its label, or the bytes of its user, that is
  // left just before it goes. The largest go first.
  std::vector<std::pair<float, uint32_t>> ranks;
  ranks.reserve(ledger.pool(personal).counted);
  absl::flat_hash_map<uint32_t, double> left;  // By label or user.
  const auto owner = [&](const Ledger::Entry& entry) {
    return personal ? entry.user : RarestLabel(ledger, entry);
  };
  for (const Origin origin :
       {Origin::kPerson, Origin::kStarter, Origin::kJob, Origin::kGuess}) {
    for (auto i = static_cast<uint32_t>(entries.size()); i-- > 0;) {
      const Ledger::Entry& entry = entries[i];
      if (!entry.current() || entry.personal() != personal ||
          entry.origin != origin) {
        continue;
      }
      ranks.emplace_back(GoesFirst(entry)
                             ? std::numeric_limits<double>::infinity()
                             : left[owner(entry)] += personal ? entry.bytes : 1,
                         i);
    }
  }
  if (!personal) {
    double taught = 0;
    for (auto& [c, lessons] : left)
      taught += lessons *= Thinning(ledger.labels()[c]);
    const double least =
        taught / (kRarePart * static_cast<double>(left.size()));
    for (auto& [rank, i] : ranks) {
      if (GoesFirst(entries[i])) continue;
      const double claim = left[owner(entries[i])];
      rank = static_cast<float>(
          (rank - 0.5) / (rank <= kEnough ? std::max(claim, least) : claim));
    }
  }
  const auto is_sooner = [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  };
  if (count < ranks.size()) {
    std::ranges::nth_element(
        ranks, ranks.begin() + static_cast<ptrdiff_t>(count), is_sooner);
    ranks.resize(count);
  }
  std::ranges::sort(ranks, is_sooner);
  std::vector<uint32_t> order;
  order.reserve(ranks.size());
  for (const auto& [rank, i] : ranks) order.push_back(i);
  return order;
}

}  // namespace tamis
