// Highway asks its shared library which instruction sets the CPU has. Loading
// that library calibrates a timer, which takes as long as all the rest of a
// `tamis filter`. With these two functions here, the program does not need it.

#include <hwy/targets.h>

#if HWY_ARCH_X86_64

namespace hwy {

int64_t SupportedTargets() {
  const bool sse4 = __builtin_cpu_supports("sse4.2") &&
                    __builtin_cpu_supports("aes") &&
                    __builtin_cpu_supports("pclmul");
  const bool avx2 =
      sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
  const bool avx3 = avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512cd");
  return HWY_STATIC_TARGET | (sse4 ? HWY_SSE4 : 0) | (avx2 ? HWY_AVX2 : 0) |
         (avx3 ? HWY_AVX3 : 0);
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy

#endif  // HWY_ARCH_X86_64
