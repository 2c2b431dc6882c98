// What the fuzzers of the daemon's protocols share.

#ifndef TAMIS_TESTS_FUZZ_PROTOCOL_FUZZING_H_
#define TAMIS_TESTS_FUZZ_PROTOCOL_FUZZING_H_

#include <cstdint>

#include "unit/conversation.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tamis::conversation {

// Now and then starts again from a sample, so that no corpus is needed.
inline size_t Mutate(const std::vector<Sample>& samples, uint8_t* data,
                     size_t size, size_t max_size, unsigned seed) {
  if (seed % 100 != 0) return LLVMFuzzerMutate(data, size, max_size);
  return samples[seed / 100 % samples.size()].request.copy(
      reinterpret_cast<char*>(data), max_size);
}

// Aborts unless the input gets the same reply whole and in pieces. The peer has
// no authority, so the model stays as it is.
inline int Fuzz(NewProtocol make, const uint8_t* data, size_t size) {
  static Daemon daemon;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string whole = daemon.Reply(make, {}, input, size, size);
  const std::string split = daemon.Reply(make, {}, input, 1, 1 + size % 7);
  const bool counts_requests = input.find("/metrics") != std::string::npos ||
                               input.find("/stat") != std::string::npos;
  if (whole != split && !counts_requests) {
    fmt::print(stderr, "Whole:\n{}\nIn pieces:\n{}\n", whole, split);
    std::abort();
  }
  return 0;
}

}  // namespace tamis::conversation

#endif  // TAMIS_TESTS_FUZZ_PROTOCOL_FUZZING_H_
