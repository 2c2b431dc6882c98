#include <sysexits.h>

#include <array>
#include <csignal>
#include <new>

#include "cli/command.h"
#include "cli/console.h"
#include "util/truncation.h"

namespace tamis::cli {
namespace {

constexpr std::array kCommands = {
    InitCommand,    LearnCommand,   ScoreCommand,  ForgetCommand,
    SuggestCommand, ExplainCommand, TokensCommand, EvalCommand,
    TuneCommand,    FilterCommand,  ServeCommand,  InfoCommand,
    ExportCommand,  ImportCommand,  MergeCommand,  RebuildCommand};

std::string Overview() {
  std::string text =
      "Tamis classifies mail, text and table rows, and learns as it goes.\n\n"
      "Usage: tamis COMMAND [OPTION]... [INPUT]...\n\nCommands:\n";
  for (const auto make : kCommands) {
    const Command command = make();
    text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  }
  return text +
         "\nExamples:\n"
         "  tamis learn -m reviews train.csv\n"
         "  tamis score -m reviews new.csv\n\n"
         "'tamis COMMAND --help' describes a command.\n";
}

absl::Status Run(std::vector<std::string> words) {
  if (words.empty()) {
    Tell(Overview());
    return ExitWith(EX_USAGE);
  }
  if (words[0] == "help" && words.size() == 2) words = {words[1], "--help"};
  const std::string name = words[0];
  if (name == "--version") return Print("tamis " TAMIS_VERSION "\n");
  if (name == "--help" || name == "-h" || name == "help")
    return Print(Overview());
  for (const auto make : kCommands) {
    const Command command = make();
    if (command.name != name) continue;
    const absl::StatusOr<Arguments> arguments =
        Parse(command, {words.begin() + 1, words.end()});
    if (!arguments.ok() && command.on_bad_usage != nullptr)
      command.on_bad_usage();
    TAMIS_RETURN_IF_ERROR(arguments.status());
    return arguments->Has("help") ? Print(Help(command))
                                  : command.run(*arguments);
  }
  return BadUsage("there is no command '{}'; see 'tamis --help'", name);
}

}  // namespace
}  // namespace tamis::cli

int main(int argc, char** argv) {
  // A limit on file size is then an error like a full disk.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  tamis::SurviveTruncatedFiles();
  try {
    return tamis::cli::Finish(tamis::cli::Run({argv + 1, argv + argc}));
  } catch (const std::exception& error) {  // Such as running out of memory.
    tamis::cli::Tell("tamis: ");
    tamis::cli::Tell(error.what());
    tamis::cli::Tell("\n");
    return EX_OSERR;
  }
}
