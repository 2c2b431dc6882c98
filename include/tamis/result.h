// What a Classifier reports.

#ifndef TAMIS_RESULT_H_
#define TAMIS_RESULT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/options.h"

namespace tamis {

enum class Certainty {
  kSure,
  kUnsure,    // `reason` says why.
  kNotReady,  // `reason` says which lessons the model lacks.
};

// The verdict on one document.
struct Result {
  // The calibrated probability of a label; 0 for one that is not in `labels`.
  double ProbabilityOf(std::string_view name) const;

  Certainty certainty = Certainty::kNotReady;
  std::string reason;

  // The most probable label. Empty while the model has no lessons.
  std::string label;
  double probability = 0;
  // The log odds of `label`, which still rank where `probability` rounds to 1.
  double log_odds = 0;
  // How far `label` leads the next one in the model's own score.
  double score = 0;

  // The model's labels in alphabetical order, and a probability for each.
  std::shared_ptr<const std::vector<std::string>> labels;
  std::vector<double> probabilities;
  // Bayes' rule before calibration. Empty for Kind::kCorrected.
  std::vector<double> posteriors;
  // The model's own score for each label. Only their differences have meaning.
  std::vector<double> scores;

  // The share of a text's or message's features that the model makes nothing
  // of.
  double unfamiliar = 0;
  // A sentence for each cell of a row that is an unknown category, or is not a
  // number in a column of numbers.
  std::vector<std::string> warnings;
};

// Why a document got its label rather than `rival`: `prior` and the weights of
// all `contributions` add up to `result.score`.
struct Explanation {
  struct Contribution {
    std::string feature;  // A word, a phrase, "header:word" or a column.
    double weight = 0;
    bool group = false;  // It stands for features that most mail has.
  };

  // What a table model knows of one column. Inner vectors follow result.labels.
  struct Column {
    std::string name;
    std::string value;  // Empty if the row's cell is missing.
    bool numeric = false;
    std::vector<double> likelihoods;  // Of `value`; empty if it is left out.
    std::vector<double> means, deviations;
    std::map<std::string, std::vector<uint64_t>> frequencies;
    std::map<std::string, std::vector<double>> category_likelihoods;
  };

  Result result;
  std::string rival;
  double prior = 0;
  std::vector<Contribution> contributions;  // Strongest first, groups last.

  // For Kind::kTable only.
  std::vector<double> priors;
  std::vector<Column> columns;
};

// What a model knows of a document without scoring it.
struct Recognition {
  uint64_t content = 0;  // Equal for the same content; 0 if it is unusable.
  bool lesson = false;   // A lesson has that content, whatever its id.
  // One document in eight is a probe. Whoever chooses doubtful documents to
  // label should choose them from the others, and add a third or more of probes
  // picked at random. The model then calibrates itself on the probes alone.
  bool probe = false;
};

enum class Outcome {
  kLearned,
  kKnown,       // It already had that label.
  kRelabelled,  // It had another.
  kSkipped,     // An automatic lesson gave way to a person's.
  kForgotten,
  kUnknown,  // There was nothing to forget.
};

// What became of one lesson.
struct Receipt {
  Outcome outcome = Outcome::kUnknown;
  // The label that was learned or forgotten, and its probability for the
  // document before and after. A model without lessons gives none.
  std::string label;
  std::optional<double> before, after;
};

// What became of many lessons.
struct Report {
  std::map<std::string, std::map<Outcome, uint64_t>> outcomes;  // By label.
  uint64_t restored = 0;  // Documents that got an earlier label back.
  uint64_t retired = 0;   // Old lessons that made room.
  std::vector<std::string> repeated_sources;  // Skipped as learned before.
};

struct BatchInfo {
  std::string name;
  int64_t first_time = 0, last_time = 0;  // Unix microseconds.
  std::map<std::string, uint64_t> lessons;
  bool automatic = false;  // All of its lessons are.
};

struct UserInfo {
  std::string name;
  int64_t last_time = 0;
  std::map<std::string, uint64_t> lessons;
  // How many of them the model, without that lesson, clearly labels otherwise.
  uint64_t disputed = 0;
};

// When a model of ham and spam is sure of spam.
struct Flagging {
  // The least probability that is flagged. It takes more if a message is unlike
  // the spam that was learned.
  double threshold = 0;
  // The share of the spam lessons that it flags, each without its own lesson.
  double expected_share = 0;
};

struct ModelInfo {
  ModelOptions options;
  int format_version = 0;
  std::map<std::string, uint64_t> lessons;  // By label; personal ones too.
  uint64_t features = 0;
  uint64_t memory_bytes = 0, disk_bytes = 0;
  uint64_t retired = 0;
  std::string not_ready;  // What the model lacks; empty once it is ready.
  std::string one_sided;  // The label of nearly all recent lessons, if any.
  // How often recent lessons were scored rightly before they were learned.
  std::optional<double> recent_accuracy;
  std::map<std::string, bool> numeric_columns;  // A table's columns.
  // Those of each categorical column that has at most 100.
  std::map<std::string, std::vector<std::string>> categories;
  std::optional<Flagging> flagging;   // Once such a model is ready.
  std::vector<std::string> warnings;  // Sentences for whoever looks after it.

  // Only in a full description.
  std::string digest;  // Equal for equal models.
  std::vector<BatchInfo> batches;
  std::vector<UserInfo> users;  // The most disputed first.
  uint64_t disputed = 0;        // With or without a user.
};

// The words for these in docs/ and in every output format.
std::string_view Name(Certainty certainty);
std::string_view Name(Outcome outcome);

}  // namespace tamis

#endif  // TAMIS_RESULT_H_
