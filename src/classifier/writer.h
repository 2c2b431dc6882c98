#ifndef TAMIS_CLASSIFIER_WRITER_H_
#define TAMIS_CLASSIFIER_WRITER_H_

#include <cstdint>
#include <stop_token>

#include "absl/status/statusor.h"
#include "store/store.h"

namespace tamis {

struct WriteOptions {
  bool dry_run = false;  // Only the plan is run.
  // Whether the change may be large enough to go straight to a replay, which
  // mixes the labels and holds up no one.
  bool bulk = false;
  // How many shared lessons it adds at least. If that is enough to tell, the
  // change need not be planned twice.
  uint64_t sure_to_add = 0;
  std::stop_token stop;
  bool replay = false;  // It goes straight to a replay, however small it is.
};

// Stores what `plan` asks for, and then retires lessons until the model is
// within its limits. Returns how many retired.
absl::StatusOr<uint64_t> Write(Store* store, const Store::Plan& plan,
                               const WriteOptions& options = {});

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_WRITER_H_
