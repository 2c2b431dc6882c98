#include "util/hash.h"

#include <xxhash.h>

// Where the library has it, this chooses AVX2 or AVX-512 at run time.
#ifdef TAMIS_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include <random>

namespace tamis {

uint64_t Hash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

StreamHash::StreamHash() : state_(XXH3_createState()) {
  XXH3_64bits_reset(state_);
}

StreamHash::~StreamHash() { XXH3_freeState(state_); }

void StreamHash::Add(std::string_view bytes) {
  XXH3_64bits_update(state_, bytes.data(), bytes.size());
}

uint64_t StreamHash::value() const { return XXH3_64bits_digest(state_); }

uint64_t RandomId() {
  thread_local std::random_device source;
  return uint64_t{source()} << 32 | source();
}

}  // namespace tamis
