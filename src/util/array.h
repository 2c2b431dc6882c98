#ifndef TAMIS_UTIL_ARRAY_H_
#define TAMIS_UTIL_ARRAY_H_

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "util/coding.h"
#include "util/mapping.h"

namespace tamis {

// A growing array of plain values, on huge pages once it is large. It can also
// start as a view of a decoder's bytes, such as a mapped file, which are
// copied only when the array is first changed.
template <typename T>
class Array {
 public:
  Array() = default;
  explicit Array(size_t zeros) {
    Extend(zeros);
    memory_.Populate();
  }
  explicit Array(Decoder* in) : values_(in->GetArray<T>()) {
    if (in->transient()) Reserve(size());
  }

  size_t size() const { return values_.size(); }
  std::span<const T> values() const { return values_; }
  const T& operator[](size_t i) const { return values_[i]; }

  // Valid until the array grows.
  T* mutable_data() {
    Reserve(size());
    return reinterpret_cast<T*>(memory_.data());
  }

  void Reserve(size_t capacity) {
    if (capacity * sizeof(T) <= memory_.size()) return;
    const bool borrowed = memory_.size() == 0;
    memory_.Grow(std::max(std::max(capacity, size()) * sizeof(T),
                          memory_.size() / 2 * 3));
    T* const moved = reinterpret_cast<T*>(memory_.data());
    if (borrowed) std::copy(values_.begin(), values_.end(), moved);
    values_ = {moved, size()};
  }

  std::span<T> mutable_values() { return {mutable_data(), size()}; }

  T& Append(const T& value) {
    const size_t place = Extend(1);
    return mutable_data()[place] = value;
  }

  // Appends zeros, and returns the place of the first.
  size_t Extend(size_t count) {
    const size_t first = size();
    Reserve(first + count);
    values_ = {values_.data(), first + count};
    return first;
  }

 private:
  Mapping memory_;  // Empty while the values are borrowed.
  std::span<const T> values_;
};

}  // namespace tamis

#endif  // TAMIS_UTIL_ARRAY_H_
