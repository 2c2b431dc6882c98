#include "util/hash.h"

#include <xxhash.h>

// Where the library has it, this chooses AVX2 or AVX-512 at run time.
#ifdef TAMIS_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include <random>

namespace tamis {
namespace {

// Debian's xxHash returns with the upper halves of the vector registers in use.
// Until they are cleared, SSE code runs up to three times as slowly.
void ClearVectorRegisters() {
#ifdef TAMIS_XXHASH_DISPATCH
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
}

}  // namespace

uint64_t Hash(std::string_view bytes, uint64_t seed) {
  constexpr size_t kLongestWithoutVectors = 240;
  const uint64_t hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  if (bytes.size() > kLongestWithoutVectors) ClearVectorRegisters();
  return hash;
}

StreamHash::StreamHash() : state_(XXH3_createState()) {
  XXH3_64bits_reset(state_);
}

StreamHash::~StreamHash() { XXH3_freeState(state_); }

void StreamHash::Add(std::string_view bytes) {
  XXH3_64bits_update(state_, bytes.data(), bytes.size());
  ClearVectorRegisters();
}

uint64_t StreamHash::value() const { return XXH3_64bits_digest(state_); }

uint64_t RandomId() {
  thread_local std::random_device source;
  return uint64_t{source()} << 32 | source();
}

}  // namespace tamis
