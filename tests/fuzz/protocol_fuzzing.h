// What the fuzzers of the daemon's protocols share.

#ifndef TAMIS_TESTS_FUZZ_PROTOCOL_FUZZING_H_
#define TAMIS_TESTS_FUZZ_PROTOCOL_FUZZING_H_

#include <cstdint>
#include <optional>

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

// Aborts if a peer that may teach can leave a model that does not open.
inline void Teach(NewProtocol make, std::string_view input) {
  constexpr int kInputsPerModel = 100;  // So that it stays small.
  static std::optional<Daemon> daemon;
  static int inputs = 0;
  if (inputs++ % kInputsPerModel == 0) daemon.emplace();
  daemon->Reply(make, {.unix_socket = true}, input, input.size(), input.size());
  if (inputs % kInputsPerModel != 0) return;
  const auto model = Classifier::Load(daemon->model_path());
  if (!model.ok()) {
    fmt::print(stderr, "{}\n", model.status().ToString());
    std::abort();
  }
}

// Aborts unless the input gets the same reply whole and in pieces. For that the
// peer has no authority, so the model stays as it is.
inline int Fuzz(NewProtocol make, const uint8_t* data, size_t size) {
  static Daemon daemon;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  Teach(make, input);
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
