#ifndef TAMIS_UTIL_PARALLEL_H_
#define TAMIS_UTIL_PARALLEL_H_

#include <cstddef>
#include <functional>

namespace tamis {

// The number of cores that this process may use.
size_t CoreCount();

// Calls work(0) to work(count - 1), each on a thread of its own, and waits.
// The caller's thread runs the first, and then throws what any of them threw.
void RunInParallel(size_t count, const std::function<void(size_t)>& work);

}  // namespace tamis

#endif  // TAMIS_UTIL_PARALLEL_H_
