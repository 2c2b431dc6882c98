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
inline constexpr double kMaxWeight = 1e6;     // Of one lesson.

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
  // A document has any number of labels, also none. Only for Kind::kCorrected.
  bool multi_label = false;
  // Each RE2 expression that matches adds a feature with its name.
  std::map<std::string, std::string> patterns;
  // Columns of a table whose type is not to be inferred, or to leave out.
  std::vector<std::string> categorical, numeric, ignored;
  // The version of the features and tuning. A model of an earlier recipe moves
  // to this one at its first change.
  std::string recipe = "standard-2";
  // Set by that move. Such a model goes on reading Korean as its lessons were
  // read, by words and not by syllables.
  bool korean_by_words = false;

  // These can be changed at any time.

  // The share of a label's documents that may be given another label as `sure`.
  // For ham, this takes the place of the rule that a model of ham and spam has.
  std::map<std::string, double> protect;
  // Label frequencies to assume: "learned", "uniform" or "LABEL=P,...".
  std::string priors = "learned";
  // At either limit, old lessons retire.
  uint64_t max_memory = uint64_t{1} << 30;
  uint64_t max_disk = uint64_t{16} << 30;
  // Spam is flagged from this probability on. In a model without ham and spam,
  // any label is sure from it on.
  std::optional<double> threshold;
  // Each of these labels is given, and sure, exactly when its probability
  // reaches a cut-off: the one in `thresholds`, or the lowest at which the
  // share in `precisions` of such verdicts is expected to be right.
  std::map<std::string, double> thresholds, precisions;
  // Later lessons with one of these labels get the other instead. If that is
  // empty, they are left out.
  std::map<std::string, std::string> label_map;
  // How files were read when they were learned, for front ends to do the same.
  std::vector<std::string> text_columns, feature_columns;
  std::string label_column;
  std::vector<std::string> indicator_columns;  // Labels as columns of 0 and 1.
  std::string label_separator;
  // '.' or ',', to settle a cell like "1,234". While it is 0, '.' does.
  char decimal_mark = 0;
};

}  // namespace tamis

#endif  // TAMIS_OPTIONS_H_
