#ifndef TAMIS_OPTIONS_H_
#define TAMIS_OPTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tamis {

inline constexpr size_t kMaxLabels = 1000;
inline constexpr size_t kMaxNameBytes = 255;  // Of a label, batch or user.

enum class Kind {
  kCorrected,  // Naive Bayes and a table that learns from its mistakes.
  kMultinomial,
  kBernoulli,
  kComplement,
  kTable,  // Gaussian and categorical columns.
};

enum class Profile {
  kUndecided,  // The first lesson decides.
  kText,
  kMail,
};

// What a model is. docs/models.md describes each option.
struct ModelOptions {
  bool operator==(const ModelOptions&) const = default;

  // These are fixed when the model is created.

  Kind kind = Kind::kCorrected;
  Profile profile = Profile::kUndecided;
  std::vector<std::string> labels;  // If any are given, others are refused.
  std::optional<double> alpha;      // Smoothing; the kind sets its default.
  int ngrams = 3;                   // 1 to 3.
  int bits = 32;                    // Of a feature's hash: 8 to 32.
  bool per_user = false;            // A user's lessons count for them alone.
  // Each RE2 expression that matches adds a feature with its name.
  std::map<std::string, std::string> patterns;
  // Columns of a table whose type is not to be inferred, or to leave out.
  std::vector<std::string> categorical, numeric, ignored;
  // The version of the features and tuning.
  std::string recipe = "standard-1";

  // These can be changed at any time.

  // The share of a label's documents that may be given another label as `sure`.
  // For ham, this takes the place of the rule that a model of ham and spam has.
  std::map<std::string, double> protect;
  // Label frequencies to assume: "learned", "uniform" or "LABEL=P,...".
  std::string priors = "learned";
  // At either limit, old lessons retire.
  uint64_t max_memory = uint64_t{1} << 30;
  uint64_t max_disk = uint64_t{16} << 30;
  // Flag spam at this probability, in place of the learned threshold.
  std::optional<double> threshold;
  // The columns that files were learned from, for front ends to look for.
  std::vector<std::string> text_columns;
  std::string label_column;
  // '.' or ',', to settle a cell like "1,234". While it is 0, '.' does.
  char decimal_mark = 0;
};

}  // namespace tamis

#endif  // TAMIS_OPTIONS_H_
