#include "model/lead_histogram.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/fixed_log.h"

namespace tamis {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// Bins are even in log(1 + lead / kFineLead): narrow for close calls, and wide
// enough for the leads of thousands that textbook Naive Bayes gives.
constexpr double kFineLead = 0.5;
constexpr double kBinsPerLog = 14;

// SafeLead() needs this many lessons, and fits the tail to at least this many.
constexpr uint64_t kMinLessons = 10;
constexpr double kMinTail = 10;
// It aims below the rate, since new mail is less familiar than replayed mail.
// The factor falls towards the lower one as the lessons come to span the rate.
constexpr double kMaxSafetyFactor = 2;
constexpr double kMinSafetyFactor = 1.2;
// A few lessons may lie close together by chance, so the tail is taken to fall
// off over at least this share of the lead at which it starts.
constexpr double kMinFallOff = 0.2;

}  // namespace

int8_t LeadHistogram::Bin(double lead) {
  const double size = std::min(std::abs(lead), 1e9);
  const double place = FixedLog(static_cast<float>(1 + size / kFineLead)) *
                       (kBinsPerLog / kFixedOne);
  const int bin = std::min(static_cast<int>(place) + 1, kBins);
  return static_cast<int8_t>(std::signbit(lead) ? -bin : bin);
}

double LeadHistogram::LeadOf(int bin) {
  static const auto kLeads = [] {
    std::array<double, kBins + 1> leads{};
    for (size_t i = 1; i < leads.size(); ++i) {
      leads[i] =
          kFineLead * std::expm1((static_cast<double>(i) - 0.5) / kBinsPerLog);
    }
    return leads;
  }();
  return bin < 0 ? -kLeads[-bin] : kLeads[bin];
}

uint64_t LeadHistogram::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), uint64_t{0});
}

double LeadHistogram::Quantile(double share) const {
  double left = share * static_cast<double>(total());
  for (int bin = -kBins; bin < kBins; ++bin) {
    if (left < count(bin)) {
      // Lessons are taken to be spread evenly over their bin.
      const double width = LeadOf(bin + 1) - LeadOf(bin);
      return LeadOf(bin) + width * (left / count(bin) - 0.5);
    }
    left -= count(bin);
  }
  return kNever;
}

double LeadHistogram::ShareFrom(double lead) const {
  double lessons = 0;
  for (int bin = kBins; bin >= -kBins && LeadOf(bin) >= lead; --bin) {
    lessons += count(bin);
  }
  return lessons / std::max(static_cast<double>(total()), 1.0);
}

// The worst scores are taken to fall off exponentially, which lets a few
// hundred lessons say something about one document in a thousand.
double LeadHistogram::SafeLead(double rate) const {
  const uint64_t lessons = total();
  if (lessons < kMinLessons) return kNever;
  const double expected = static_cast<double>(lessons) * rate;
  const double allowed =
      expected / std::clamp(1 + kMaxSafetyFactor / expected, kMinSafetyFactor,
                            kMaxSafetyFactor);
  const double tail = std::min(std::max(kMinTail, 2 * allowed),
                               static_cast<double>(lessons) - 1);
  double taken = 0;
  double sum = 0;
  double edge = 0;
  for (int bin = -kBins; taken < tail; ++bin) {
    const double some = std::min<double>(count(bin), tail - taken);
    edge = -LeadOf(bin);
    taken += some;
    sum += some * edge;
  }
  const double excess =
      std::max({sum / tail - edge, kFineLead / 2, edge * kMinFallOff});
  return edge + excess * std::log(tail / allowed);
}

}  // namespace tamis
