#ifndef TAMIS_OUTPUT_ADVICE_H_
#define TAMIS_OUTPUT_ADVICE_H_

#include <string>

#include "absl/status/status.h"

namespace tamis {

// A failure's message, with the command or flag that puts it right.
std::string MessageWithAdvice(const absl::Status& failure);

}  // namespace tamis

#endif  // TAMIS_OUTPUT_ADVICE_H_
