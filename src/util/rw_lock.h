#ifndef TAMIS_UTIL_RW_LOCK_H_
#define TAMIS_UTIL_RW_LOCK_H_

#include <pthread.h>

namespace tamis {

// A std::shared_mutex whose writers are not starved by a stream of readers.
// A thread must not take it twice, even to read.
class RwLock {
 public:
  void lock() { pthread_rwlock_wrlock(&lock_); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void lock_shared() { pthread_rwlock_rdlock(&lock_); }
  void unlock_shared() { pthread_rwlock_unlock(&lock_); }

 private:
  // On a cache line of its own: every reader writes to it.
  alignas(64) pthread_rwlock_t lock_ =
      PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace tamis

#endif  // TAMIS_UTIL_RW_LOCK_H_
