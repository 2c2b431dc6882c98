#ifndef TAMIS_CLASSIFIER_CARETAKER_H_
#define TAMIS_CLASSIFIER_CARETAKER_H_

#include <thread>

#include "store/store.h"

namespace tamis {

// While it lives, its threads keep a store up to date and maintained. Their
// failures show in Store::Health().
class Caretaker {
 public:
  explicit Caretaker(Store* store);

 private:
  std::jthread refresher_;
  std::jthread maintainer_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_CARETAKER_H_
