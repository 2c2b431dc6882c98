#ifndef TAMIS_UTIL_SLEEP_H_
#define TAMIS_UTIL_SLEEP_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace tamis {

// Waits for `duration` and returns true, unless a stop is requested first.
inline bool Sleep(const std::stop_token& stop,
                  std::chrono::steady_clock::duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration,
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tamis

#endif  // TAMIS_UTIL_SLEEP_H_
