#include "tamis/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/recipe.h"
#include "text/normalizer.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array<std::string_view, 5> kKinds = {
    "corrected", "multinomial", "bernoulli", "complement", "table"};
constexpr std::array<std::string_view, 3> kProfiles = {"undecided", "text",
                                                       "mail"};
constexpr std::array<std::string_view, 8> kAdjustable = {
    "protect",  "threshold",   "priors",       "max-memory",
    "max-disk", "text-column", "label-column", "decimal-mark"};
constexpr uint64_t kMinLimitBytes = 16 << 10;

template <typename Enum, typename Names>
absl::Status SetChoice(std::string_view value, const Names& names, Enum* out) {
  const auto found = std::find(names.begin(), names.end(), value);
  if (found == names.end()) {
    return BadUsage("choose one of {}", fmt::join(names, ", "));
  }
  *out = static_cast<Enum>(found - names.begin());
  return absl::OkStatus();
}

template <typename Number>
absl::Status SetNumber(std::string_view value, Number low, Number high,
                       Number* out) {
  const auto number = ParseNumber<Number>(Trim(value));
  if (!number || !(*number >= low && *number <= high)) {
    return BadUsage("give a number from {} to {}", low, high);
  }
  *out = *number;
  return absl::OkStatus();
}

absl::Status SetShares(std::string_view list,
                       std::map<std::string, double>* shares) {
  for (const std::string& item : SplitList(list)) {
    const size_t equals = item.rfind('=');
    if (equals == std::string::npos || equals == 0) {
      return BadUsage("give LABEL=SHARE, such as ham=0.001");
    }
    TAMIS_RETURN_IF_ERROR(SetNumber(item.substr(equals + 1), 1e-9, 1.0,
                                    &(*shares)[item.substr(0, equals)]));
  }
  return absl::OkStatus();
}

absl::Status SetLimit(std::string_view value, uint64_t* out) {
  TAMIS_ASSIGN_OR_RETURN(*out, ParseSize(value));
  return *out < kMinLimitBytes ? BadUsage("give at least 16K")
                               : absl::OkStatus();
}

absl::Status Set(std::string_view name, std::string_view value,
                 ModelOptions* options) {
  if (value.find_first_of("\r\n") != std::string_view::npos) {
    return BadUsage("it must be one line");
  }
  if (name == "kind") return SetChoice(value, kKinds, &options->kind);
  if (name == "profile") return SetChoice(value, kProfiles, &options->profile);
  if (name == "alpha") {
    return SetNumber(value, 0.0, 1000.0, &options->alpha.emplace());
  }
  if (name == "ngrams") return SetNumber(value, 1, 3, &options->ngrams);
  if (name == "bits") return SetNumber(value, 8, 32, &options->bits);
  if (name == "protect") return SetShares(value, &options->protect);
  if (name == "max-memory") return SetLimit(value, &options->max_memory);
  if (name == "max-disk") return SetLimit(value, &options->max_disk);
  if (name == "threshold") {
    options->threshold.reset();
    if (value == "learned") return absl::OkStatus();
    return SetNumber(value, 0.5, 1.0, &options->threshold.emplace());
  }
  if (name == "recipe") {
    options->recipe = value;
    if (FindRecipe(value) != nullptr) return absl::OkStatus();
    return Unsupported("this version of Tamis has no such recipe; upgrade it");
  }
  if (name == "priors") {
    options->priors = value;
    if (value == "learned" || value == "uniform") return absl::OkStatus();
    std::map<std::string, double> shares;
    return SetShares(value, &shares);
  }
  if (name == "labels") {
    options->labels = SplitList(value);
  } else if (name == "per-user") {
    options->per_user = value == "true";
  } else if (name == "pattern") {
    const std::string_view tag = TakeUntil(&value, '=');
    if (tag.empty() || value.empty()) return BadUsage("give NAME=REGEX");
    options->patterns[std::string(tag)] = value;
  } else if (name == "categorical") {
    options->categorical.emplace_back(Trim(value));
  } else if (name == "text-column") {
    options->text_columns.emplace_back(value);
  } else if (name == "label-column") {
    options->label_column = value;
  } else if (name == "decimal-mark") {
    if (value != "point" && value != "comma") {
      return BadUsage("choose point or comma");
    }
    options->decimal_mark = value == "point" ? '.' : ',';
  } else if (name == "numeric") {
    options->numeric.emplace_back(Trim(value));
  } else if (name == "ignore-column") {
    options->ignored.emplace_back(Trim(value));
  } else {
    return Unsupported("this version of Tamis has no such option");
  }
  return absl::OkStatus();
}

// Order and repeats in a list do not make another model.
std::vector<std::string> AsSet(std::vector<std::string> items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

}  // namespace

Settings ToSettings(const ModelOptions& options) {
  Settings settings = {
      {"kind", {std::string(Name(options.kind))}},
      {"profile", {std::string(Name(options.profile))}},
      {"labels", {fmt::to_string(fmt::join(AsSet(options.labels), ","))}},
      {"ngrams", {fmt::to_string(options.ngrams)}},
      {"bits", {fmt::to_string(options.bits)}},
      {"per-user", {fmt::to_string(options.per_user)}},
      {"categorical", AsSet(options.categorical)},
      {"numeric", AsSet(options.numeric)},
      {"ignore-column", AsSet(options.ignored)},
      {"pattern", {}},
      {"recipe", {options.recipe}},
      {"priors", {options.priors}},
      {"max-memory", {fmt::to_string(options.max_memory)}},
      {"max-disk", {fmt::to_string(options.max_disk)}}};
  if (options.alpha || options.profile != Profile::kUndecided) {
    settings["alpha"] = {fmt::to_string(Alpha(options))};
  }
  if (options.threshold) {
    settings["threshold"] = {fmt::to_string(*options.threshold)};
  }
  settings["text-column"] = options.text_columns;
  if (!options.label_column.empty()) {
    settings["label-column"] = {options.label_column};
  }
  if (options.decimal_mark != 0) {
    settings["decimal-mark"] = {options.decimal_mark == '.' ? "point"
                                                            : "comma"};
  }
  for (const auto& [name, pattern] : options.patterns) {
    settings["pattern"].push_back(fmt::format("{}={}", name, pattern));
  }
  for (const auto& [label, rate] : options.protect) {
    settings["protect"].push_back(fmt::format("{}={}", label, rate));
  }
  return settings;
}

absl::StatusOr<ModelOptions> WithSettings(ModelOptions options,
                                          const Settings& settings) {
  for (const auto& [name, values] : settings) {
    for (const std::string& value : values) {
      TAMIS_RETURN_IF_ERROR(At(fmt::format("{}={}", name, Printable(value)),
                               WithRemedy(name, Set(name, value, &options))));
    }
  }
  for (const auto& [name, rate] : options.protect) {
    const auto is_it = [&, &wanted = name](const std::string& label) {
      return FoldCase(label) == FoldCase(wanted);
    };
    if (!options.labels.empty() &&
        std::ranges::none_of(options.labels, is_it)) {
      return WithRemedy(
          "protect",
          BadUsage(
              "'{}' is to be protected, but is not among the model's labels",
              name));
    }
  }
  const bool corrected = options.kind == Kind::kCorrected;
  if (options.per_user && !corrected) {
    return WithRemedy(
        "kind", BadUsage("a per-user model must be of the corrected kind"));
  }
  if (corrected && Alpha(options) < 1e-6) {
    return WithRemedy(
        "alpha",
        BadUsage("the corrected kind needs an alpha of at least 0.000001"));
  }
  return options;
}

std::string FormatOptions(const ModelOptions& options) {
  std::string text;
  for (const auto& [name, values] : ToSettings(options)) {
    for (const auto& value : values)
      text += fmt::format("{}={}\n", name, value);
  }
  return text;
}

absl::StatusOr<ModelOptions> ParseOptions(std::string_view text) {
  Settings settings;
  while (!text.empty()) {
    std::string_view line = TakeUntil(&text, '\n');
    const std::string name(TakeUntil(&line, '='));
    settings[name].emplace_back(line);
  }
  // Format 1 names no recipe, and its lessons have the features of this one.
  return WithSettings({.recipe = "standard-1"}, settings);
}

absl::Status CheckSameModel(const ModelOptions& stored,
                            const ModelOptions& wanted) {
  ModelOptions a = stored;
  ModelOptions b = wanted;
  if (a.profile == Profile::kUndecided) a.profile = b.profile;
  if (b.profile == Profile::kUndecided) b.profile = a.profile;
  if (a.kind != b.kind) b.alpha = a.alpha = 1;  // Name the cause.
  a.alpha = Alpha(a);
  b.alpha = Alpha(b);
  if (a.profile != b.profile) b.alpha = a.alpha;
  Settings others = ToSettings(b);
  for (const auto& [name, values] : ToSettings(a)) {
    if (values == others[name] ||
        std::count(kAdjustable.begin(), kAdjustable.end(), name) > 0) {
      continue;
    }
    return WithRemedy(name, BadUsage("the model has {} '{}', not '{}'; this is "
                                     "fixed when a model is created",
                                     name, fmt::join(values, ", "),
                                     fmt::join(others[name], ", ")));
  }
  return absl::OkStatus();
}

double Alpha(const ModelOptions& options) {
  if (options.alpha) return *options.alpha;
  if (options.kind != Kind::kCorrected) return 1;
  return options.profile == Profile::kMail ? 0.1 : 0.3;
}

std::map<std::string, double> ListedPriors(const ModelOptions& options) {
  std::map<std::string, double> shares;
  if (!SetShares(options.priors, &shares).ok()) shares.clear();
  return shares;
}

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  const size_t digits =
      std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = ParseNumber<double>(text.substr(0, digits));
  const std::string unit = Lower(Trim(text.substr(digits)));
  double bytes = number.value_or(0);
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (number && bytes < 1e18 &&
        (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) {
      return static_cast<uint64_t>(bytes);
    }
    bytes *= 1024;
  }
  return BadUsage("give a size, such as 512M or 2G");
}

std::string_view Name(Kind kind) { return kKinds[static_cast<size_t>(kind)]; }

std::string_view Name(Profile profile) {
  return kProfiles[static_cast<size_t>(profile)];
}

}  // namespace tamis
