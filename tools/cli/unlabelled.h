#ifndef TAMIS_TOOLS_CLI_UNLABELLED_H_
#define TAMIS_TOOLS_CLI_UNLABELLED_H_

#include "cli/command.h"

namespace tamis::cli {

// Runs `learn --unlabelled`.
absl::Status LearnUnlabelled(const Arguments& arguments);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_UNLABELLED_H_
