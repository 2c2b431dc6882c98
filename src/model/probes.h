// Lessons that were chosen for being doubtful make a model look worse than it
// is. So a fixed part of all documents, the *probes*, is kept for picks at
// random. A document's hash alone makes it one, so no mark has to survive the
// way through a spreadsheet.

#ifndef TAMIS_MODEL_PROBES_H_
#define TAMIS_MODEL_PROBES_H_

#include <cstdint>

namespace tamis {

inline constexpr uint64_t kProbePeriod = 8;

// `content` is as in Sample.
inline bool IsProbe(uint64_t content) { return content % kProbePeriod == 0; }

// Whether probes are so much more common than by chance that the other lessons
// must have been chosen. A wrong yes costs little: probes are a fair sample.
inline bool OthersWereChosen(uint64_t probes, uint64_t lessons) {
  constexpr uint64_t kMinProbes = 40;
  return probes >= kMinProbes && probes * kProbePeriod >= 2 * lessons;
}

}  // namespace tamis

#endif  // TAMIS_MODEL_PROBES_H_
