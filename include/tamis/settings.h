// ModelOptions as text: the form they have in commands and on disk.

#ifndef TAMIS_SETTINGS_H_
#define TAMIS_SETTINGS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tamis/options.h"

namespace tamis {

// An option's name and its values; only those that repeat have more than one.
using Settings = std::map<std::string, std::vector<std::string>>;

Settings ToSettings(const ModelOptions& options);

// `options` with `settings` applied and checked. A "threshold" is P, LABEL=P,
// "learned" or LABEL=learned, and the last two also take back a "precision".
// A "map-label" is A,B=C, and A=A takes one back.
absl::StatusOr<ModelOptions> WithSettings(ModelOptions options,
                                          const Settings& settings);

// Lines of "name=value".
std::string FormatOptions(const ModelOptions& options);
absl::StatusOr<ModelOptions> ParseOptions(std::string_view text);

// Fails if `wanted` differs from `stored` in an option that is fixed. An
// undecided profile agrees with any.
absl::Status CheckSameModel(const ModelOptions& stored,
                            const ModelOptions& wanted);

double Alpha(const ModelOptions& options);

// The shares in `options.priors` by label; empty unless it lists them.
std::map<std::string, double> ListedPriors(const ModelOptions& options);

// What `options.label_map` makes of a label, in whatever case it is written.
// Empty if its lessons are left out.
std::string_view MappedLabel(const ModelOptions& options,
                             std::string_view label);

// Parses the likes of "512", "64K", "1.5GiB" and "100MB", in powers of 1,024.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

std::string_view Name(Kind kind);
std::string_view Name(Profile profile);

}  // namespace tamis

#endif  // TAMIS_SETTINGS_H_
