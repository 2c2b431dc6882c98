#include "util/parallel.h"

#include <sched.h>

#include <future>
#include <vector>

namespace tamis {

size_t CoreCount() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  return static_cast<size_t>(CPU_COUNT(&cores));
}

void RunInParallel(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) {
    others.push_back(std::async(std::launch::async, work, i));
  }
  if (count > 0) work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace tamis
