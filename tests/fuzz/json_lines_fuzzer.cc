#include "fuzz/protocol_fuzzing.h"

namespace tamis::conversation {

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned seed) {
  static const std::vector<Sample> kSamples = JsonLinesSamples();
  return Mutate(kSamples, data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return Fuzz(NewJsonLinesProtocol, data, size);
}

}  // namespace tamis::conversation
