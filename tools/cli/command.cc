#include "cli/command.h"

#include <sysexits.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "cli/console.h"
#include "output/advice.h"
#include "util/file.h"

namespace tamis::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 80;
constexpr unsigned kHelpTextWidth = 48;

po::options_description Describe(const Command& command) {
  po::options_description all(kHelpWidth, kHelpTextWidth);
  for (const OptionGroup& group : command.groups) {
    po::options_description options(std::string(group.title), kHelpWidth,
                                    kHelpTextWidth);
    for (const Option& option : group.options) {
      const std::string name(option.name);
      const std::string help(option.help);
      if (option.value.empty()) {
        options.add_options()(name.c_str(), help.c_str());
      } else {
        options.add_options()(
            name.c_str(),
            po::value<std::string>()->value_name(std::string(option.value)),
            help.c_str());
      }
    }
    all.add(options);
  }
  return all;
}

const Option& OptionNamed(const Command& command, std::string_view name) {
  static constexpr Option kHelp = {"help"};
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (option.name.substr(0, option.name.find(',')) == name) return option;
    }
  }
  return kHelp;
}

absl::StatusOr<Arguments> Collect(const Command& command,
                                  const po::parsed_options& parsed) {
  Arguments arguments;
  for (const po::option& given : parsed.options) {
    const std::string& name = given.string_key;
    const std::string value = given.value.empty() ? "true" : given.value[0];
    if (name.empty()) {
      arguments.operands.push_back(value);
      continue;
    }
    const Option& option = OptionNamed(command, name);
    if (arguments.Has(name) && !option.repeats) {
      return BadUsage("--{} is given twice", name);
    }
    if (option.value.empty() && value != "true") {
      if (value == "false") continue;
      return BadUsage("{} is true or false, not '{}'", name, value);
    }
    arguments.options[name].push_back(value);
  }
  return arguments;
}

absl::Status AddConfigFile(const Command& command,
                           const po::options_description& options,
                           Arguments* arguments) {
  const std::string path = arguments->Get("config");
  TAMIS_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::istringstream stream{std::string(WithoutByteOrderMark(text))};
  absl::StatusOr<Arguments> more;
  try {
    more = Collect(command, po::parse_config_file(stream, options));
  } catch (const po::error& error) {
    more = BadUsage("{}", error.what());
  }
  TAMIS_RETURN_IF_ERROR(At(path, more.status()));
  arguments->options.merge(more->options);
  return absl::OkStatus();
}

int ExitCode(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kFailedPrecondition:
      return EX_USAGE;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kDataLoss:
    case absl::StatusCode::kUnimplemented:
      return EX_DATAERR;
    case absl::StatusCode::kNotFound:
      return EX_NOINPUT;
    case absl::StatusCode::kAlreadyExists:
      return EX_CANTCREAT;
    case absl::StatusCode::kPermissionDenied:
      return EX_NOPERM;
    case absl::StatusCode::kUnavailable:
      return EX_TEMPFAIL;
    default:
      return EX_IOERR;
  }
}

}  // namespace

absl::StatusOr<Arguments> Parse(const Command& command,
                                const std::vector<std::string>& words) {
  po::options_description options = Describe(command);
  options.add_options()("help,h", "");
  absl::StatusOr<Arguments> arguments;
  try {
    arguments =
        Collect(command, po::command_line_parser(words)
                             .options(options)
                             .style(po::command_line_style::unix_style ^
                                    po::command_line_style::allow_guessing)
                             .run());
  } catch (const po::error& error) {
    return BadUsage("{}; see 'tamis {} --help'", error.what(), command.name);
  }
  if (!arguments.ok() || arguments->Has("help")) return arguments;
  if (arguments->Has("config")) {
    TAMIS_RETURN_IF_ERROR(AddConfigFile(command, options, &*arguments));
  }
  const size_t count = arguments->operands.size();
  if (count < command.min_operands || count > command.max_operands) {
    return BadUsage("usage: tamis {} {}", command.name, command.usage);
  }
  return arguments;
}

std::string Help(const Command& command) {
  std::ostringstream options;
  options << Describe(command);
  return fmt::format("Usage: tamis {} {}\n\n{}.\n{}\nExamples:\n{}",
                     command.name, command.usage, command.summary,
                     options.str(), command.examples);
}

absl::Status ExitWith(int code) {
  return code == EX_OK ? absl::OkStatus()
                       : absl::CancelledError(std::to_string(code));
}

int Finish(const absl::Status& status) {
  if (status.ok()) return EX_OK;
  if (absl::IsCancelled(status)) {
    return ParseNumber<int>(Message(status)).value_or(EX_SOFTWARE);
  }
  Say(MessageWithAdvice(status));
  return ExitCode(status);
}

}  // namespace tamis::cli
