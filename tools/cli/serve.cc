#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/console.h"
#include "cli/mail_options.h"
#include "cli/models.h"
#include "server/server.h"
#include "server/systemd.h"
#include "tamis/settings.h"
#include "util/parallel.h"

namespace tamis::cli {
namespace {

using Models = std::vector<std::unique_ptr<ServedModel>>;

// The command line and config file, and the default for whatever they leave
// out.
Arguments WithDefaults(Arguments arguments) {
  auto& options = arguments.options;
  for (std::string& path : arguments.operands)
    options["model"].push_back(std::move(path));
  if (const auto path = ModelPath(arguments); path.ok())
    options.insert({"model", {*path}});
  if (!arguments.Has("milter")) options.insert({"listen", {"127.0.0.1:7830"}});
  const Limits limits;
  options.insert(
      {{"milter-action", {"mark"}},
       {"threads", {std::to_string(CoreCount())}},
       {"max-message-size", {fmt::format("{}M", limits.message_bytes >> 20)}},
       {"max-buffered", {fmt::format("{}M", limits.buffered_bytes >> 20)}},
       {"max-connections", {std::to_string(limits.connections)}},
       {"idle-timeout", {std::to_string(limits.idle_time.count() / 1000)}},
       {"request-timeout",
        {std::to_string(limits.request_time.count() / 1000)}}});
  return arguments;
}

std::string FormatConfig(const Arguments& arguments) {
  std::string text;
  for (const auto& [name, values] : arguments.options) {
    if (name == "config" || name == "print-config") continue;
    for (std::string value : values) {
      const size_t at = value.rfind('@');
      if (name == "log" && at != std::string::npos)
        value.replace(0, at, "redis://:PASSWORD");
      text += fmt::format("{} = {}\n", name, value);
    }
  }
  return text;
}

template <typename T>
absl::Status ParseEach(const Arguments& arguments, const std::string& name,
                       std::vector<T>* out) {
  for (const std::string& text : arguments.All(name)) {
    absl::StatusOr<T> parsed = T::Parse(text);
    TAMIS_RETURN_IF_ERROR(
        At(fmt::format("--{} {}", name, text), parsed.status()));
    out->push_back(*std::move(parsed));
  }
  return absl::OkStatus();
}

absl::StatusOr<ServerOptions> ServerOptionsFrom(const Arguments& arguments) {
  ServerOptions options;
  TAMIS_RETURN_IF_ERROR(ParseEach(arguments, "milter", &options.addresses));
  for (Address& address : options.addresses) address.milter = true;
  TAMIS_RETURN_IF_ERROR(ParseEach(arguments, "listen", &options.addresses));
  TAMIS_RETURN_IF_ERROR(ParseEach(arguments, "allow", &options.allowed));
  TAMIS_RETURN_IF_ERROR(
      ParseEach(arguments, "allow-tell", &options.tell_allowed));
  TAMIS_ASSIGN_OR_RETURN(options.threads,
                         arguments.GetNumber<size_t>("threads", 1, 1, 1024));
  return options;
}

absl::StatusOr<Limits> LimitsFrom(const Arguments& arguments) {
  Limits limits;
  for (const auto& [name, bytes] :
       {std::pair("max-message-size", &limits.message_bytes),
        std::pair("max-buffered", &limits.buffered_bytes)}) {
    const absl::StatusOr<uint64_t> size = ParseSize(arguments.Get(name));
    TAMIS_RETURN_IF_ERROR(At(fmt::format("--{}", name), size.status()));
    *bytes = *size;
  }
  if (limits.message_bytes > kMaxDocumentBytes) {
    return BadUsage("--max-message-size can be at most {}M",
                    kMaxDocumentBytes >> 20);
  }
  for (const auto& [name, time] :
       {std::pair("idle-timeout", &limits.idle_time),
        std::pair("request-timeout", &limits.request_time)}) {
    TAMIS_ASSIGN_OR_RETURN(const double seconds,
                           arguments.GetNumber(name, 0.0, 0.1, 1e7));
    *time = std::chrono::milliseconds(std::lround(seconds * 1000));
  }
  TAMIS_ASSIGN_OR_RETURN(
      limits.connections,
      arguments.GetNumber<size_t>("max-connections", 0, 1, 1000000));
  return limits;
}

absl::StatusOr<ServiceOptions> ServiceOptionsFrom(const Arguments& arguments,
                                                  const ServerOptions& server) {
  ServiceOptions options = {.hosts = arguments.All("allow-host"),
                            .mail_model = arguments.Get("mail-model"),
                            .header_style = HeaderStyleFrom(arguments),
                            .learn_replies = arguments.Has("learn-replies"),
                            .shared_log = SharedLogUrl(arguments),
                            .log_verdicts = !arguments.Has("quiet"),
                            .log = Tell};
  TAMIS_ASSIGN_OR_RETURN(options.limits, LimitsFrom(arguments));
  TAMIS_ASSIGN_OR_RETURN(options.trust, TrustOptionsFrom(arguments));
  if (options.learn_replies && !options.trust.use_sent_mail) {
    return BadUsage("give --learn-replies or --ignore-sent, not both");
  }
  for (const Address& address : server.addresses)
    options.hosts.push_back(address.host);
  const std::string action = arguments.Get("milter-action");
  if (action == "quarantine") {
    options.spam_action = SpamAction::kQuarantine;
  } else if (action == "reject") {
    options.spam_action = SpamAction::kReject;
  } else if (action != "mark") {
    return BadUsage("--milter-action {}: choose mark, quarantine or reject",
                    action);
  }
  return options;
}

// A model is "PATH", named after its last part, or "NAME=PATH".
std::pair<std::string, std::string> NameAndPath(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals < text.find('/'))
    return {text.substr(0, equals), text.substr(equals + 1)};
  std::error_code ignored;
  return {(std::filesystem::absolute(text, ignored) / "")
              .lexically_normal()
              .parent_path()
              .filename(),
          text};
}

absl::StatusOr<Models> OpenModels(const Arguments& arguments) {
  TAMIS_RETURN_IF_ERROR(ModelPath(arguments).status());
  const std::string log = SharedLogUrl(arguments);
  if (!log.empty() && arguments.All("model").size() > 1) {
    return BadUsage("a shared log holds one model, so --log takes one -m");
  }
  Models models;
  const auto has = [&models](const std::string& name) {
    return std::ranges::any_of(
        models, [&](const auto& model) { return model->name() == name; });
  };
  for (const std::string& text : arguments.All("model")) {
    const auto [name, path] = NameAndPath(text);
    if (has(name))
      return BadUsage("two models are named '{}'; rename one with -m NAME=PATH",
                      name);
    if (!log.empty()) TAMIS_RETURN_IF_ERROR(CreateIfMissing(path, {}).status());
    models.push_back(std::make_unique<ServedModel>(
        name, path, OpenOptions{.verify = true, .shared_log = log}));
    // A wrong name is the operator's to mend now. Any other fault must not stop
    // the mail, so the daemon starts and keeps trying.
    absl::Status opened = models.back()->Open();
    if (absl::IsNotFound(opened) || absl::IsFailedPrecondition(opened))
      return opened;
  }
  if (arguments.Has("mail-model") && !has(arguments.Get("mail-model"))) {
    return BadUsage("--mail-model {} is not among the models",
                    arguments.Get("mail-model"));
  }
  return models;
}

void Announce(const Service& service, const std::vector<Address>& addresses) {
  std::string page;
  for (const Address& address : addresses) {
    Say(fmt::format("listening on {}{}{}", Name(address),
                    address.milter ? " (milter)" : "",
                    address.readonly ? " (read-only)" : ""));
    if (page.empty() && address.path.empty() && !address.milter &&
        !address.readonly) {
      page = fmt::format("http://{}/", Name(address));
    }
  }
  // Only a terminal gets the tokens, never a log. A fragment is not sent
  // anywhere.
  if (page.empty() || isatty(STDERR_FILENO) == 0) return;
  std::string tokens;
  for (const auto& model : service.models()) {
    tokens += (tokens.empty() ? "#token=" : ",") + model->Token().value_or("");
  }
  Say("the page is at " + page + tokens);
}

absl::Status RunServe(const Arguments& given) {
  const Arguments arguments = WithDefaults(given);
  TAMIS_ASSIGN_OR_RETURN(const ServerOptions server,
                         ServerOptionsFrom(arguments));
  TAMIS_ASSIGN_OR_RETURN(ServiceOptions options,
                         ServiceOptionsFrom(arguments, server));
  if (arguments.Has("print-config")) return Print(FormatConfig(arguments));

  // The service logs a bad line, which must not stop the mail.
  if (options.trust.listed != nullptr) {
    absl::Status read = options.trust.listed->Reload();
    if (!read.ok() && !absl::IsInvalidArgument(read)) return read;
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // glibc would otherwise keep the memory of the largest message and replay.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  mallopt(M_ARENA_MAX, static_cast<int>(server.threads) + 1);
  TAMIS_ASSIGN_OR_RETURN(Models models, OpenModels(arguments));
  Service service(std::move(models), std::move(options));
  return RunServer(&service, server, [&](const std::vector<Address>& bound) {
    Announce(service, bound);
    TellSystemdReady();
  });
}

}  // namespace

Command ServeCommand() {
  return {
      "serve",
      "Answer spamc, Exim, milter, rspamc, JSON lines and HTTP",
      "-m MODEL... [--listen ADDRESS]... [--milter ADDRESS]... [OPTION]...",
      "  tamis serve -m spam -m reviews\n"
      "  tamis serve -m spam --listen 127.0.0.1:783 --allow-tell 127.0.0.1\n"
      "  tamis serve -m spam --milter "
      "unix:/run/tamis/milter.sock,group=postfix\n"
      "  tamis serve --config /etc/tamis/tamis.conf --print-config\n",
      {{"Options",
        {{"model,m", "MODEL",
          "PATH or NAME=PATH; the first is the default (repeatable)", true},
         {"listen", "ADDRESS",
          "HOST:PORT or unix:PATH, then any of ,readonly ,mode=0660 "
          ",group=NAME (default: 127.0.0.1:7830; repeatable)",
          true},
         {"milter", "ADDRESS",
          "an address for the milter protocol (repeatable)", true},
         {"milter-action", "ACTION",
          "for sure spam: mark (default), quarantine or reject"},
         {"learn-replies", "",
          "have the milter learn replies to the site's own mail as automatic "
          "ham"},
         {"mail-model", "NAME",
          "the model for mail (default: the first that is not for text)"},
         {"allow", "NETWORK", "who may connect, besides loopback (repeatable)",
          true},
         {"allow-tell", "NETWORK",
          "who may teach over TCP with spamc or rspamc, without the token "
          "(repeatable)",
          true},
         {"allow-host", "NAME",
          "a host name that HTTP clients use for this daemon (repeatable)",
          true},
         kSharedLogOption,
         {"threads", "N", "(default: all cores)"},
         {"quiet", "", "log no line for each verdict and lesson"},
         {"config", "FILE", "read these options from lines of 'name = value'"},
         {"print-config", "", "print the effective settings, and exit"}}},
       MailOptionGroup(),
       {"Limits",
        {{"max-message-size", "SIZE",
          "only this much of a message is scored (default: 64M)"},
         {"max-buffered", "SIZE", "for all connections together (default: 1G)"},
         {"max-connections", "N", "(default: 4096)"},
         {"idle-timeout", "SECONDS", "between requests (default: 3600)"},
         {"request-timeout", "SECONDS",
          "for a request to arrive (default: 120)"}}}},
      0,
      kAnyNumber,
      RunServe};
}

}  // namespace tamis::cli
