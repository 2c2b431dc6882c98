// What the subcommands of the tamis program have in common.

#ifndef TAMIS_TOOLS_CLI_COMMAND_H_
#define TAMIS_TOOLS_CLI_COMMAND_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis::cli {

struct Option {
  std::string_view name;   // Without dashes; "model,m" has a short form too.
  std::string_view value;  // What to call its value; empty for a switch.
  std::string_view help;
  bool repeats = false;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

// A parsed command line.
struct Arguments {
  bool Has(const std::string& name) const { return options.contains(name); }

  std::optional<std::string> Find(const std::string& name) const {
    return Has(name) ? std::optional(options.at(name).back()) : std::nullopt;
  }

  std::string Get(const std::string& name,
                  std::string_view fallback = {}) const {
    return Find(name).value_or(std::string(fallback));
  }

  std::vector<std::string> All(const std::string& name) const {
    return Has(name) ? options.at(name) : std::vector<std::string>();
  }

  template <typename Number>
  absl::StatusOr<Number> GetNumber(const std::string& name, Number fallback,
                                   Number low, Number high) const {
    if (!Has(name)) return fallback;
    const std::optional<Number> number = ParseNumber<Number>(Get(name));
    if (number && *number >= low && *number <= high) return *number;
    return BadUsage("--{} {}: give a number from {} to {}", name, Get(name),
                    low, high);
  }

  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string> operands;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view usage;  // What follows the name.
  std::string_view examples;
  std::vector<OptionGroup> groups;
  size_t min_operands = 0;
  size_t max_operands = 0;
  absl::Status (*run)(const Arguments&) = nullptr;
  // If set, it runs in place of `run` when the command line is wrong.
  void (*on_bad_usage)() = nullptr;
};

inline constexpr size_t kAnyNumber = ~size_t{0};

// An option named "config" names a file of more options, one `name = value` on
// a line. Those on the command line win.
absl::StatusOr<Arguments> Parse(const Command& command,
                                const std::vector<std::string>& words);

std::string Help(const Command& command);

// Makes the program exit with `code`, and print nothing more.
absl::Status ExitWith(int code);

// Prints a failure, and gives the code of sysexits.h for it.
int Finish(const absl::Status& status);

// One in each file of this folder.
Command InitCommand();
Command LearnCommand();
Command ScoreCommand();
Command ForgetCommand();
Command SuggestCommand();
Command ExplainCommand();
Command TokensCommand();
Command EvalCommand();
Command TuneCommand();
Command FilterCommand();
Command ServeCommand();
Command InfoCommand();
Command ExportCommand();
Command ImportCommand();
Command MergeCommand();
Command RebuildCommand();

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_COMMAND_H_
