// The options that name and describe a model, and the work on one that several
// commands share.

#ifndef TAMIS_TOOLS_CLI_MODELS_H_
#define TAMIS_TOOLS_CLI_MODELS_H_

#include <memory>
#include <string>

#include "cli/command.h"
#include "tamis/classifier.h"

namespace tamis::cli {

inline constexpr Option kModelOption = {
    "model,m", "MODEL",
    "the model's directory, or an export or builtin:sentiment to read "
    "(default: $TAMIS_MODEL)"};
// For a command that changes the model.
inline constexpr Option kDirectoryOption = {
    "model,m", "MODEL", "the model's directory (default: $TAMIS_MODEL)"};
inline constexpr Option kSharedLogOption = {
    "log", "URL",
    "share lessons through Redis: redis://HOST:PORT/DB (default: $TAMIS_LOG)"};
inline constexpr Option kUserOption = {
    "user", "USER",
    "score for this user, by their reports and personal lessons"};

OptionGroup ModelOptionGroup();

// `base`, with the model options that the command line gives.
absl::StatusOr<ModelOptions> ModelOptionsFrom(const Arguments& arguments,
                                              const ModelOptions& base = {});

// Fails if --batch, --user or --label is no name that a lesson can have.
absl::Status CheckNames(const Arguments& arguments);

absl::StatusOr<std::string> ModelPath(const Arguments& arguments);
std::string SharedLogUrl(const Arguments& arguments);

// Opens the model for one short command. Only a command that `changes` it
// reaches for a shared log.
absl::StatusOr<std::unique_ptr<Classifier>> OpenModel(
    const Arguments& arguments, bool changes = false);
// The same, but quicker, for a command that needs nothing of the lessons.
absl::StatusOr<std::unique_ptr<Classifier>> OpenToScore(
    const Arguments& arguments);

// Makes the model if there is none, and says so. Returns whether it did.
absl::StatusOr<bool> CreateIfMissing(const std::string& path,
                                     const ModelOptions& options);

// Sets the options, and says if a lower limit has retired lessons.
absl::Status ChangeOptions(const ModelOptions& options, Classifier* classifier);

// Does the maintenance that a change has made due. After a change of one
// document, work that would take long is left to a process of its own.
void MaintainAfterChange(const Arguments& arguments, Classifier* classifier,
                         bool one_document);

// Says nothing if none has.
void TellRetired(uint64_t count);

// Points out labels that are probably mistyped, in lessons or in options.
void TellOfSlips(const ModelInfo& info);

// Prints a line of counts for each label.
void TellOutcomes(const Report& report, const Classifier& classifier,
                  bool learning, bool dry_run);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_MODELS_H_
