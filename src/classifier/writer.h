#ifndef TAMIS_CLASSIFIER_WRITER_H_
#define TAMIS_CLASSIFIER_WRITER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "store/store.h"

namespace tamis {

enum class WriteMode {
  kDryRun,  // Only the plan is run.
  kEvents,
  // A large change goes straight to a replay, which mixes the labels and holds
  // up no one.
  kBulk,
  kReplay,  // It is known to be large, which spares planning it twice.
};

// Stores what `plan` asks for, and then retires lessons until the model is
// within its limits. Returns how many retired.
absl::StatusOr<uint64_t> Write(Store* store, const Store::Plan& plan,
                               WriteMode mode);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_WRITER_H_
