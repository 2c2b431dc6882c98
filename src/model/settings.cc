#include "tamis/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/recipe.h"
#include "text/label_key.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array<std::string_view, 5> kKinds = {
    "corrected", "multinomial", "bernoulli", "complement", "table"};
constexpr std::array<std::string_view, 3> kProfiles = {"undecided", "text",
                                                       "mail"};
// A model moves to a later recipe by itself.
constexpr auto kAdjustable = std::to_array<std::string_view>(
    {"protect", "threshold", "precision", "priors", "max-memory", "max-disk",
     "map-label", "text-column", "feature-column", "label-column",
     "indicator-column", "label-separator", "decimal-mark", "recipe",
     "korean-by-words"});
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

absl::Status SetFlag(std::string_view value, bool* out) {
  *out = value == "true";
  return *out || value == "false" ? absl::OkStatus()
                                  : BadUsage("choose true or false");
}

template <typename Value>
void EraseLabel(std::string_view label, std::map<std::string, Value>* map) {
  std::erase_if(*map, [key = LabelKey(label)](const auto& item) {
    return LabelKey(item.first) == key;
  });
}

// A label has a threshold or a precision, whichever was set last.
absl::Status SetCutoff(bool precision, std::string_view value,
                       ModelOptions* options) {
  constexpr double kLeast = 0.001;
  const size_t equals = value.rfind('=');
  const std::string_view number = Trim(value.substr(equals + 1));
  if (equals == std::string_view::npos && !precision) {
    options->threshold.reset();
    if (number == "learned") return absl::OkStatus();
    return SetNumber(number, kLeast, 1.0, &options->threshold.emplace());
  }
  const std::string label(Trim(value.substr(0, equals)));
  if (equals == std::string_view::npos || label.empty()) {
    return BadUsage("give LABEL={}, such as urgent=0.9",
                    precision ? "SHARE" : "P");
  }
  EraseLabel(label, &options->thresholds);
  EraseLabel(label, &options->precisions);
  if (number == "learned") return absl::OkStatus();
  return SetNumber(
      number, kLeast, 1.0,
      &(precision ? options->precisions : options->thresholds)[label]);
}

absl::Status SetLabelMap(std::string_view value,
                         std::map<std::string, std::string>* map) {
  const size_t equals = value.rfind('=');
  const std::vector<std::string> labels = SplitList(value.substr(0, equals));
  if (equals == std::string_view::npos || labels.empty()) {
    return BadUsage(
        "give A,B=C to read the labels A and B as C, or A= to leave A out");
  }
  const std::string_view other = Trim(value.substr(equals + 1));
  for (const std::string& label : labels) {
    EraseLabel(label, map);
    if (label != other) (*map)[label] = other;
  }
  return absl::OkStatus();
}

absl::Status CheckDeclared(std::string_view option,
                           const std::map<std::string, double>& by_label,
                           const ModelOptions& options) {
  for (const auto& [name, value] : by_label) {
    if (options.labels.empty() ||
        std::ranges::any_of(options.labels, Spells(name))) {
      continue;
    }
    return WithRemedy(
        option,
        BadUsage("'{}' is to {}, but is not among the model's labels", name,
                 option == "protect" ? "be protected" : "have a cut-off"));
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
  if (name == "threshold" || name == "precision") {
    return SetCutoff(name == "precision", value, options);
  }
  if (name == "map-label") return SetLabelMap(value, &options->label_map);
  if (name == "per-user") return SetFlag(value, &options->per_user);
  if (name == "multi-label") return SetFlag(value, &options->multi_label);
  if (name == "korean-by-words")
    return SetFlag(value, &options->korean_by_words);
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
  } else if (name == "pattern") {
    const std::string_view tag = TakeUntil(&value, '=');
    if (tag.empty() || value.empty()) return BadUsage("give NAME=REGEX");
    options->patterns[std::string(tag)] = value;
  } else if (name == "categorical") {
    options->categorical.emplace_back(Trim(value));
  } else if (name == "text-column") {
    options->text_columns.emplace_back(value);
  } else if (name == "feature-column") {
    options->feature_columns.emplace_back(value);
  } else if (name == "indicator-column") {
    options->indicator_columns.emplace_back(value);
  } else if (name == "label-separator") {
    options->label_separator = value;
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
      {"multi-label", {}},
      {"categorical", AsSet(options.categorical)},
      {"numeric", AsSet(options.numeric)},
      {"ignore-column", AsSet(options.ignored)},
      {"pattern", {}},
      {"recipe", {options.recipe}},
      {"priors", {options.priors}},
      {"max-memory", {fmt::to_string(options.max_memory)}},
      {"max-disk", {fmt::to_string(options.max_disk)}}};
  if (options.alpha || (options.profile != Profile::kUndecided &&
                        FindRecipe(options.recipe) != nullptr)) {
    settings["alpha"] = {fmt::to_string(Alpha(options))};
  }
  if (options.threshold) {
    settings["threshold"] = {fmt::to_string(*options.threshold)};
  }
  if (options.multi_label) settings["multi-label"] = {"true"};
  if (options.korean_by_words) settings["korean-by-words"] = {"true"};
  for (const auto& [name, map] :
       {std::pair("threshold", &options.thresholds),
        std::pair("precision", &options.precisions)}) {
    for (const auto& [label, value] : *map) {
      settings[name].push_back(fmt::format("{}={}", label, value));
    }
  }
  for (const auto& [label, other] : options.label_map) {
    settings["map-label"].push_back(fmt::format("{}={}", label, other));
  }
  if (!options.label_separator.empty()) {
    settings["label-separator"] = {options.label_separator};
  }
  settings["feature-column"] = options.feature_columns;
  settings["indicator-column"] = options.indicator_columns;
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
  TAMIS_RETURN_IF_ERROR(CheckDeclared("protect", options.protect, options));
  TAMIS_RETURN_IF_ERROR(
      CheckDeclared("threshold", options.thresholds, options));
  TAMIS_RETURN_IF_ERROR(
      CheckDeclared("precision", options.precisions, options));
  const bool corrected = options.kind == Kind::kCorrected;
  if (options.per_user && !corrected) {
    return WithRemedy(
        "kind", BadUsage("a per-user model must be of the corrected kind"));
  }
  if (options.multi_label &&
      (!corrected || !options.protect.empty() || options.priors != "learned")) {
    return WithRemedy(
        corrected ? "threshold" : "kind",
        BadUsage("a multi-label model {}",
                 corrected ? "protects no label and takes no priors, but each "
                             "label can have a cut-off"
                           : "must be of the corrected kind"));
  }
  if (!options.multi_label && options.threshold.value_or(1) < 0.5) {
    return WithRemedy("threshold",
                      BadUsage("a threshold needs a label, or else a "
                               "number from 0.5 to 1"));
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
  // Format 1 names no recipe.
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
    // Only a flag that is set is stored.
    if (name == "multi-label" && others[name].empty()) others[name] = {"false"};
    const std::string has =
        values.empty()
            ? "no " + name
            : fmt::format("{} '{}', not '{}'", name, fmt::join(values, ", "),
                          fmt::join(others[name], ", "));
    return WithRemedy(
        name,
        BadUsage("the model has {}; this is fixed when a model is created",
                 has));
  }
  return absl::OkStatus();
}

double Alpha(const ModelOptions& options) {
  if (options.alpha) return *options.alpha;
  return options.kind == Kind::kCorrected ? TuningOf(options).alpha
                                          : RecipeOf(options).textbook_alpha;
}

std::string_view MappedLabel(const ModelOptions& options,
                             std::string_view label) {
  const auto& map = options.label_map;
  if (map.empty()) return label;
  if (const auto same = map.find(std::string(label)); same != map.end()) {
    return same->second;
  }
  const std::string key = LabelKey(label);
  for (const auto& [from, to] : map) {
    if (LabelKey(from) == key) return to;
  }
  return label;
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
