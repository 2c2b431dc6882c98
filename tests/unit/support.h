// What the tests of the engine share.

#ifndef TAMIS_TESTS_UNIT_SUPPORT_H_
#define TAMIS_TESTS_UNIT_SUPPORT_H_

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace tamis {

// A failure ends the test.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Gives the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint32_t Below(size_t limit) { return engine_() % limit; }

  // Some words that every topic uses, and some that lean to this one.
  std::string Sentence(uint32_t topic) {
    std::string text;
    for (uint32_t left = 3 + Below(12); left > 0; --left) {
      const uint32_t word = Below(2) == 0 ? Below(20) : 20 * topic + Below(60);
      text.append(text.empty() ? "w" : " w").append(std::to_string(word));
    }
    return text;
  }

 private:
  std::mt19937 engine_;
};

// Runs `test`, which must tokenize something, on each instruction set that is
// compiled in and that this CPU has.
template <typename Test>
void ForEachSimdTarget(Test test) {
  std::set<size_t> dispatched;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
    hwy::ChosenTarget wanted;
    wanted.Update(target);
    EXPECT_EQ(hwy::GetChosenTarget().GetIndex(), wanted.GetIndex());
    EXPECT_TRUE(dispatched.insert(wanted.GetIndex()).second);
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_FALSE(dispatched.empty());
}

}  // namespace tamis

#endif  // TAMIS_TESTS_UNIT_SUPPORT_H_
