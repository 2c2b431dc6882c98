#include "cli/models.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "classifier/describe.h"
#include "classifier/labels.h"
#include "cli/console.h"
#include "tamis/settings.h"

namespace tamis::cli {
namespace {

// Maintenance over this many bytes takes about a tenth of a second.
constexpr uint64_t kQuickMaintenanceBytes = uint64_t{16} << 20;

std::string FromEnvironment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

// The child has its own session and no streams, so that whoever waits for this
// process does not wait for it.
bool StartMaintenance(std::string path) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::array<std::string, 4> words = {"tamis", "rebuild", "--if-due",
                                      "--model=" + std::move(path)};
  std::array<char*, 5> argv = {words[0].data(), words[1].data(),
                               words[2].data(), words[3].data(), nullptr};
  const int error = posix_spawn(nullptr, "/proc/self/exe", &actions,
                                &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0;
}

void TellCounts(std::string_view name, std::map<Outcome, uint64_t> counts,
                bool learning) {
  if (learning) {
    const uint64_t forgotten = counts[Outcome::kForgotten];
    Tell(fmt::format(
        "{}: {} learned, {} known, {} relabelled, {} skipped{}\n", name,
        counts[Outcome::kLearned], counts[Outcome::kKnown],
        counts[Outcome::kRelabelled], counts[Outcome::kSkipped],
        forgotten == 0 ? "" : fmt::format(", {} forgotten", forgotten)));
  } else {
    Tell(fmt::format("{}: {} forgotten\n", name, counts[Outcome::kForgotten]));
  }
}

}  // namespace

OptionGroup ModelOptionGroup() {
  return {
      "Model options (fixed at creation, except from --protect on)",
      {{"kind", "KIND",
        "corrected (default), multinomial, bernoulli, complement or table"},
       {"profile", "PROFILE", "mail or text (default: from the first input)"},
       {"labels", "A,B", "refuse any other label"},
       {"alpha", "NUMBER",
        "smoothing (default: 0.1 for mail, 0.3 for text, 1 for the textbook "
        "kinds)"},
       {"ngrams", "N",
        "1: words; 2: and pairs; 3: and finer features (default)"},
       {"bits", "N", "bits of a feature's hash, 8 to 32 (default)"},
       {"pattern", "NAME=REGEX",
        "a feature for documents that match (repeatable)", true},
       {"per-user", "", "a user's lessons change only that user's scores"},
       {"multi-label", "", "a document has any number of labels, also none"},
       {"categorical", "COLUMNS",
        "table columns that are categories, even if they hold numbers", true},
       {"numeric", "COLUMNS", "table columns that must hold numbers", true},
       {"ignore-column", "COLUMNS", "table columns to leave out", true},
       {"protect", "LABEL=RATE",
        "the share of a label that may be sure and wrong", true},
       {"threshold", "[LABEL=]P",
        "a label is given, and sure, from this probability on; P alone is for "
        "spam, or else for any label (default: learned; repeatable)",
        true},
       {"precision", "LABEL=SHARE",
        "choose the label's threshold so that this share of its verdicts is "
        "expected to be right (repeatable)",
        true},
       {"map-label", "A,B=C",
        "read the labels A and B as C; A= leaves those rows out (repeatable)",
        true},
       {"priors", "PRIORS", "learned (default), uniform, or LABEL=P,..."},
       {"max-memory", "SIZE",
        "old lessons retire to keep memory within this (default: 1G)"},
       {"max-disk", "SIZE",
        "old lessons retire at this size of lessons (default: 16G)"}}};
}

absl::StatusOr<ModelOptions> ModelOptionsFrom(const Arguments& arguments,
                                              const ModelOptions& base) {
  Settings settings;
  for (const Option& option : ModelOptionGroup().options) {
    const std::string name(option.name);
    for (const std::string& value : arguments.All(name)) {
      for (const std::string& item :
           option.value == "COLUMNS" ? SplitList(value) : std::vector{value}) {
        settings[name].push_back(item);
      }
    }
  }
  return WithSettings(base, settings);
}

absl::Status CheckNames(const Arguments& arguments) {
  for (const char* name : {"batch", "user", "label"}) {
    const absl::Status status = CheckName(name, arguments.Get(name));
    if (!status.ok()) return BadUsage("--{}: {}", name, Message(status));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ModelPath(const Arguments& arguments) {
  std::string path = arguments.Get("model", FromEnvironment("TAMIS_MODEL"));
  if (path.empty())
    return BadUsage("name the model with -m MODEL or TAMIS_MODEL");
  return path;
}

std::string SharedLogUrl(const Arguments& arguments) {
  return arguments.Get("log", FromEnvironment("TAMIS_LOG"));
}

absl::StatusOr<std::unique_ptr<Classifier>> OpenModel(
    const Arguments& arguments, bool changes) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  return Classifier::Open(
      path, {.background = false,
             .shared_log = changes ? SharedLogUrl(arguments) : ""});
}

absl::StatusOr<std::unique_ptr<Classifier>> OpenToScore(
    const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  return Classifier::Open(path, {.background = false, .only_scoring = true});
}

absl::StatusOr<bool> CreateIfMissing(const std::string& path,
                                     const ModelOptions& options) {
  const absl::Status created = Classifier::Create(path, options);
  if (absl::IsAlreadyExists(created)) return false;
  TAMIS_RETURN_IF_ERROR(created);
  Say(fmt::format("created the model {}", path));
  return true;
}

absl::Status ChangeOptions(const ModelOptions& options,
                           Classifier* classifier) {
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo before,
                         classifier->Describe(/*full=*/false));
  TAMIS_RETURN_IF_ERROR(classifier->SetOptions(options));
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo after,
                         classifier->Describe(/*full=*/false));
  TellRetired(after.retired - before.retired);
  return absl::OkStatus();
}

void MaintainAfterChange(const Arguments& arguments, Classifier* classifier,
                         bool one_document) {
  if (one_document && classifier->MaintenanceBytes() > kQuickMaintenanceBytes &&
      StartMaintenance(*ModelPath(arguments))) {
    return;
  }
  if (const absl::Status status = classifier->Maintain(); !status.ok()) {
    Say(fmt::format("the change is stored, but maintenance failed: {}",
                    Message(status)));
  }
}

void TellRetired(uint64_t count) {
  if (count == 0) return;
  Tell(fmt::format(
      "{} old lessons retired, to stay within --max-memory and --max-disk\n",
      count));
}

void TellOfSlips(const ModelInfo& info) {
  for (const std::string& warning : WarningsOfLabels(info)) Say(warning);
}

void TellOutcomes(const Report& report, const Classifier& classifier,
                  bool learning, bool dry_run) {
  for (const std::string& source : report.repeated_sources) {
    Say(fmt::format(
        "{} is skipped: it has been learned already; --again counts it once "
        "more, and --only-new restores rows that were forgotten",
        source));
  }
  for (const auto& [label, counts] : report.outcomes) {
    if (!label.empty()) {
      TellCounts(label, counts, learning);
    } else if (!classifier.options().multi_label &&
               (counts.contains(Outcome::kForgotten) ||
                counts.contains(Outcome::kLearned))) {
      TellCounts("unlabelled texts", counts, learning);
    }
  }
  auto totals = report.totals;
  if (classifier.options().multi_label) {
    TellCounts("documents in all", totals, learning);
  }
  if (totals[Outcome::kUnknown] > 0) {
    Tell(fmt::format("{} unknown: never learned, or already forgotten\n",
                     totals[Outcome::kUnknown]));
  }
  if (totals[Outcome::kBlank] > 0) {
    Tell(fmt::format("{} blank, and left out\n", totals[Outcome::kBlank]));
  }
  if (report.outcomes.empty()) {
    Tell(learning ? "0 learned\n" : "0 forgotten: no lesson matches\n");
  }
  if (report.personal > 0) {
    Tell(fmt::format("{} past the user's allowance, and so personal\n",
                     report.personal));
  }
  if (report.restored > 0) {
    Tell(fmt::format("{} restored to an earlier label\n", report.restored));
  }
  TellRetired(report.retired);
  if (dry_run) Say("this was a dry run, so nothing has changed");
}

}  // namespace tamis::cli
