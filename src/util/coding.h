// Fixed-width, little-endian serialisation.

#ifndef TAMIS_UTIL_CODING_H_
#define TAMIS_UTIL_CODING_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tamis {

static_assert(std::endian::native == std::endian::little,
              "Stored models are mapped as they are, and are little-endian.");

template <typename T>
std::string_view BytesOf(std::span<T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return BytesOf(std::span<const T>(&value, 1));
}

class Encoder {
 public:
  explicit Encoder(std::function<void(std::string_view)> sink)
      : sink_(std::move(sink)) {}
  explicit Encoder(std::string* out)
      : Encoder([out](std::string_view bytes) { out->append(bytes); }) {}

  template <typename T>
  void Put(const T& value) {
    Write(BytesOf(value));
  }

  // A 64-bit count, zeros up to the alignment of T, and the values.
  template <typename T>
  void PutArray(std::span<const T> values) {
    Put(uint64_t{values.size()});
    Write(std::string(-position_ % alignof(T), '\0'));
    Write(BytesOf(values));
  }

  void PutString(std::string_view text) { PutArray<char>(text); }

  size_t position() const { return position_; }

 private:
  void Write(std::string_view bytes) {
    position_ += bytes.size();
    sink_(bytes);
  }

  std::function<void(std::string_view)> sink_;
  size_t position_ = 0;
};

// Reads what an Encoder wrote, in place. Past the end it gives zeros and empty
// arrays, and ok() turns false.
// REQUIRES: `bytes` is aligned for every array in it.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  bool at_end() const { return position_ == bytes_.size(); }

  // Whether the bytes will go away, so that nothing may keep referring to them.
  bool transient() const { return transient_; }
  void set_transient() { transient_ = true; }

  template <typename T>
  T Get() {
    T value{};
    if (const char* bytes = Take(1, sizeof(T))) {
      std::memcpy(&value, bytes, sizeof(T));
    }
    return value;
  }

  template <typename T>
  std::span<const T> GetArray() {
    const auto count = Get<uint64_t>();
    Take(-position_ % alignof(T), 1);
    const char* bytes = Take(count, sizeof(T));
    return {reinterpret_cast<const T*>(bytes), bytes == nullptr ? 0 : count};
  }

  // The same, as a copy.
  template <typename T>
  std::vector<T> GetVector() {
    const std::span<const T> stored = GetArray<T>();
    return {stored.begin(), stored.end()};
  }

  std::string_view GetString() {
    const std::span<const char> text = GetArray<char>();
    return {text.data(), text.size()};
  }

  // For loops over a stored count: `for (auto n = Count(); More(&n);)`.
  uint64_t Count() { return Get<uint64_t>(); }
  bool More(uint64_t* left) const { return ok_ && (*left)-- > 0; }

 private:
  const char* Take(size_t count, size_t width) {
    ok_ = ok_ && count <= (bytes_.size() - position_) / width;
    if (!ok_) return nullptr;
    return bytes_.data() + std::exchange(position_, position_ + count * width);
  }

  std::string_view bytes_;
  size_t position_ = 0;
  bool ok_ = true;
  bool transient_ = false;
};

}  // namespace tamis

#endif  // TAMIS_UTIL_CODING_H_
