// A logarithm that gives the same bits on every CPU and C library, so that the
// same lessons make the same model everywhere.

#ifndef TAMIS_MODEL_FIXED_LOG_H_
#define TAMIS_MODEL_FIXED_LOG_H_

#include <array>
#include <bit>
#include <cstdint>

namespace tamis {

// Scores and weights are integers, in units of 2^-16.
inline constexpr int kFixedBits = 16;
inline constexpr int64_t kFixedOne = int64_t{1} << kFixedBits;

namespace fixed_log_internal {

inline constexpr int kTableBits = 10;

// For x from 1 to 2, by the series of 2 atanh((x - 1) / (x + 1)).
constexpr int32_t SeriesLog(double x) {
  const double z = (x - 1) / (x + 1);
  double sum = 0;
  for (int k = 21; k >= 1; k -= 2) sum = sum * z * z + 1.0 / k;
  return static_cast<int32_t>(2 * z * sum * kFixedOne);
}

inline constexpr auto kMantissaLogs = [] {
  std::array<int32_t, 1 << kTableBits> logs{};
  for (size_t i = 0; i < logs.size(); ++i) {
    logs[i] = SeriesLog(1 + static_cast<double>(i) / logs.size());
  }
  return logs;
}();

inline constexpr int32_t kLogOfTwo = SeriesLog(2);

}  // namespace fixed_log_internal

// The natural logarithm of a positive number, in fixed point, within 0.002.
inline int32_t FixedLog(float x) {
  namespace internal = fixed_log_internal;
  const auto bits = std::bit_cast<int32_t>(x);
  return ((bits >> 23) - 127) * internal::kLogOfTwo +
         internal::kMantissaLogs[(bits >> (23 - internal::kTableBits)) &
                                 ((1 << internal::kTableBits) - 1)];
}

}  // namespace tamis

#endif  // TAMIS_MODEL_FIXED_LOG_H_
