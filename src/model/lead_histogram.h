#ifndef TAMIS_MODEL_LEAD_HISTOGRAM_H_
#define TAMIS_MODEL_LEAD_HISTOGRAM_H_

#include <array>
#include <cstdint>

namespace tamis {

// Counts lessons by their held-out lead, which is negative where a lesson was
// scored wrongly. Being integer counts, it forgets a lesson exactly.
class LeadHistogram {
 public:
  static constexpr int kBins = 127;  // On each side of 0, which is for no lead.

  static int8_t Bin(double lead);
  static double LeadOf(int bin);

  void Add(int8_t bin, int sign) {
    if (bin != 0) counts_[kBins + bin] += static_cast<uint32_t>(sign);
  }

  uint32_t count(int bin) const { return counts_[kBins + bin]; }
  uint64_t total() const;

  // The lead that `share` of the lessons fall short of; infinite for none.
  double Quantile(double share) const;
  // The share of the lessons that have at least this lead.
  double ShareFrom(double lead) const;

  // The lead that no more than `rate` of such documents are expected to reach
  // with a wrong verdict. It is cautious while lessons are few, and infinite if
  // they are too few to tell.
  double SafeLead(double rate) const;

 private:
  std::array<uint32_t, 2 * kBins + 1> counts_{};
};

}  // namespace tamis

#endif  // TAMIS_MODEL_LEAD_HISTOGRAM_H_
