// The hashes that are stored in models. They are part of the format.

#ifndef TAMIS_UTIL_HASH_H_
#define TAMIS_UTIL_HASH_H_

#include <cstdint>
#include <string_view>

struct XXH3_state_s;

namespace tamis {

// XXH3, 64 bits.
uint64_t Hash(std::string_view bytes, uint64_t seed = 0);

// Hash() of bytes that come in pieces.
class StreamHash {
 public:
  StreamHash();
  StreamHash(const StreamHash&) = delete;
  StreamHash& operator=(const StreamHash&) = delete;
  ~StreamHash();

  void Add(std::string_view bytes);
  uint64_t value() const;

 private:
  XXH3_state_s* state_;
};

// Joins two hashes; their order matters.
constexpr uint64_t Mix(uint64_t first, uint64_t second) {
  return ((first >> 29 ^ first) * 0x9e3779b97f4a7c15U + second) *
         0xd6e8feb86659fd93U;
}

// 64 bits from the system's random source.
uint64_t RandomId();

}  // namespace tamis

#endif  // TAMIS_UTIL_HASH_H_
