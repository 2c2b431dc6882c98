#ifndef TAMIS_TOOLS_CLI_PIPELINE_H_
#define TAMIS_TOOLS_CLI_PIPELINE_H_

#include <functional>
#include <string>

#include "cli/console.h"
#include "input/input.h"

namespace tamis::cli {

struct Pipeline {
  size_t threads = 1;

  // Sees each item first, in order. A failure stops everything.
  std::function<absl::Status(const Item&)> admit;

  // Called before each run of items that has come from a pipe is worked on.
  std::function<void()> refresh;

  // Sees a few items just before format() gets each of them, on that thread.
  std::function<void(std::span<const Item>)> prepare;

  // Appends an item's output, on any thread. A failure is that item's problem.
  std::function<absl::Status(const Item&, std::string* out)> format;
};

// Formats the items of all inputs and prints them in order, with memory that
// does not grow with the input. Output is flushed whenever the input pauses.
absl::Status RunPipeline(std::span<const std::string> paths,
                         const InputOptions& options, const Pipeline& pipeline,
                         Problems* problems);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_PIPELINE_H_
