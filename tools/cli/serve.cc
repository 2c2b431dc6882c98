#include "cli/command.h"
namespace tamis::cli {
Command ServeCommand() { return {"serve"}; }
}  // namespace tamis::cli
