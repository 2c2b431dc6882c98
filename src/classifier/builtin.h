// The models that come with Tamis, named "builtin:NAME". Each is an export that
// is installed near the program or module that this library is linked into.

#ifndef TAMIS_CLASSIFIER_BUILTIN_H_
#define TAMIS_CLASSIFIER_BUILTIN_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tamis {

// The file of the built-in model that `path` names, or else `path` itself.
absl::StatusOr<std::string> ResolveBuiltin(const std::string& path);

// Fails if `path` names a built-in model, which nothing may write to.
absl::Status CheckNotBuiltin(const std::string& path);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_BUILTIN_H_
