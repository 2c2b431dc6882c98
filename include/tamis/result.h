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

// What decided a verdict.
enum class Rule {
  kScore,       // The document's features.
  kPriors,      // Nothing in it is familiar, so the labels' shares did.
  kCopies,      // The labels of the lessons that are the same text.
  kCutoff,      // A threshold or precision that was set for a label.
  kHeaders,     // A message's headers alone, since its body may be padded.
  kUnfamiliar,  // A message leans to spam, but is unlike the spam lessons.
  kOwnReport,   // The user has reported mail like it.
};

// The verdict on one document.
struct Result {
  // The calibrated probability of a label; 0 for one that is not in `labels`.
  double ProbabilityOf(std::string_view name) const;

  Certainty certainty = Certainty::kNotReady;
  std::string reason;

  Rule rule = Rule::kScore;
  // Whether it is sure spam, in a model that has the labels ham and spam.
  bool flagged = false;

  // The most probable label, unless a cut-off has chosen another. Empty while
  // the model has no lessons.
  std::string label;
  double probability = 0;
  // The log odds of `label`, which still rank where `probability` rounds to 1.
  double log_odds = 0;
  // How far `label` leads the next one in the model's own score.
  double score = 0;

  // From a multi-label model: the labels that reach their cut-offs, as places
  // in `labels`, the most probable first. `label` need not be among them, and
  // the probabilities need not add up to 1.
  bool multi_label = false;
  std::vector<uint32_t> given;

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
  bool text = false;     // A lesson has its text, whatever the cells beside it.
  // Those of the lesson that has its id too, or else of the latest that counts
  // with that content.
  std::optional<std::vector<std::string>> labels;
  bool same_id = false;  // Whether `labels` are from the former.
  // One document in eight is a probe. Whoever chooses doubtful documents to
  // label should choose them from the others, and add a third or more of probes
  // picked at random. The model then calibrates itself on the probes alone.
  bool probe = false;
};

enum class Outcome {
  kLearned,
  kKnown,       // It already had that label.
  kRelabelled,  // It had another.
  // An automatic lesson gave way to a person's, or its weight is 0, or the map
  // of labels leaves it out.
  kSkipped,
  kForgotten,
  kUnknown,  // There was nothing to forget.
  kBlank,    // A text with nothing in it is left out.
};
inline constexpr size_t kOutcomes = 7;

// What became of one lesson.
struct Receipt {
  Outcome outcome = Outcome::kUnknown;
  // The label that was learned or forgotten, and its probability for the
  // document before and after. A model without lessons gives none.
  std::string label;  // Of several labels, the first.
  std::optional<double> before, after;
  std::vector<std::string> labels;    // All of them.
  std::vector<std::string> previous;  // Those that it had, if it is relabelled.
  bool was_flagged = false;           // As in Result, before the change.
  // A report was past its user's allowance, and counts for that user alone.
  bool personal = false;
};

// What a model makes of its unlabelled documents. Each replay guesses their
// labels anew, and counts the confident guesses beside the lessons.
struct Guessing {
  uint64_t documents = 0;
  std::map<std::string, uint64_t> guesses;  // Those that count, by label.
  // The accuracy on held-out lessons, without guesses and with them. None if
  // the model has too few lessons of its own to tell.
  std::optional<double> before, after;
  bool harmful = false;  // They clearly lowered it, so none counts.
};

// What became of many lessons.
struct Report {
  // By label. A lesson counts under each of its labels, or else under "".
  std::map<std::string, std::map<Outcome, uint64_t>> outcomes;
  std::map<Outcome, uint64_t> totals;  // Here each lesson counts once.
  uint64_t personal = 0;               // As in Receipt.
  uint64_t restored = 0;  // Documents that got an earlier label back.
  uint64_t retired = 0;   // Old lessons that made room.
  std::vector<std::string> repeated_sources;  // Skipped as learned before.
  std::optional<Guessing> guessing;           // After an unlabelled batch.
};

struct BatchInfo {
  std::string name;
  int64_t first_time = 0, last_time = 0;  // Unix microseconds.
  std::map<std::string, uint64_t> lessons;
  bool automatic = false;   // All of its lessons are.
  uint64_t unlabelled = 0;  // Documents, which are not among `lessons`.
};

struct UserInfo {
  std::string name;
  int64_t last_time = 0;
  std::map<std::string, uint64_t> lessons;
  // How many of them the model, without that lesson, clearly labels otherwise.
  uint64_t disputed = 0;
  uint64_t personal = 0;  // How many count for this user alone.
};

// When a model of ham and spam is sure of spam.
struct Flagging {
  // A message is flagged exactly when its probability of spam reaches this.
  double threshold = 0;
  // The share of the spam lessons that it flags, each without its own lesson.
  double expected_share = 0;
};

// When a label is given, and what its held-out lessons say that will lead to.
struct Cutoff {
  double threshold = 0;  // Above 1 if no threshold reaches the precision asked.
  // None while there is nothing to tell by.
  std::optional<double> precision, recall;
};

struct ModelInfo {
  ModelOptions options;
  int format_version = 0;
  std::map<std::string, uint64_t> lessons;  // By label; personal ones too.
  uint64_t documents = 0;  // Their sum, unless lessons have several labels.
  uint64_t features = 0;
  uint64_t memory_bytes = 0, disk_bytes = 0;
  uint64_t retired = 0;
  std::string not_ready;  // What the model lacks; empty once it is ready.
  std::string one_sided;  // The label of nearly all recent lessons, if any.
  // How often recent lessons were scored rightly before they were learned.
  std::optional<double> recent_accuracy;
  // The mean of Result::unfamiliar for new documents that are like the lessons.
  std::optional<double> expected_unfamiliar;
  // Of the labels that the options give one, and all of a multi-label model's.
  std::map<std::string, Cutoff> cutoffs;
  std::map<std::string, bool> numeric_columns;  // A table's columns.
  // Those of each categorical column that has at most 100.
  std::map<std::string, std::vector<std::string>> categories;
  // How many of the lessons are a starter's, and how many of those count: fewer
  // or none, where the model's own lessons do better without them.
  uint64_t starter_lessons = 0, starter_lessons_used = 0;
  std::vector<std::string> starter_labels;
  std::optional<Guessing> guessing;   // If it has unlabelled documents.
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
std::string_view Name(Rule rule);

}  // namespace tamis

#endif  // TAMIS_RESULT_H_
