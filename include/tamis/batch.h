#ifndef TAMIS_BATCH_H_
#define TAMIS_BATCH_H_

#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tamis/document.h"
#include "tamis/result.h"

namespace tamis {

struct LessonOptions {
  std::string batch;  // A name to undo it by. By default, the day's.
  // In a mail model, a person's lesson with a user is a report. It counts for
  // that user at once, and for everyone within an allowance.
  std::string user;
  // A routine job chose the label. It never overrides a person's, and retires
  // first.
  bool automatic = false;
  // When forgetting finds no row with the document's id, take the latest lesson
  // that has its content and no id.
  bool or_without_id = false;
  // The lesson replaces every lesson that has its content, whatever their ids.
  bool corrects = false;
  // Only for a Batch: its documents have no labels, and the model guesses them
  // (see Guessing). They replace the unlabelled documents of any earlier batch
  // of the same name, which by default is "unlabelled".
  bool unlabelled = false;
  // The lesson is general knowledge for a model that others will start from.
  // Once they add their own lessons, those set the priors and the calibration.
  bool starter = false;
};

struct Example {
  Document document;
  std::string_view label;
  // For a multi-label model: any labels besides `label`, which may be empty.
  std::span<const std::string> labels;
  // It counts as this many copies, from 0 to kMaxWeight.
  double weight = 1;
};

// Many lessons that go live together or not at all. Their order does not affect
// the model's quality. Not thread-safe.
class Batch {
 public:
  // What to do with a source whose rows were mostly learned before, where no
  // id tells so, as in a cumulative export.
  enum class Overlap { kRefuse, kOnlyNew, kAgain };

  struct CommitOptions {
    Overlap overlap = Overlap::kRefuse;
    bool dry_run = false;
    // A commit that is stopped fails with kCancelled, and stores nothing.
    std::stop_token stop;
  };

  virtual ~Batch() = default;

  // Says that the examples which follow come from the file `name`, so that it
  // is not learned twice. An empty name stands for no file.
  virtual void StartSource(std::string_view name) = 0;

  // Takes what it needs from the examples, on all cores, and answers for each.
  // Blank texts are accepted, and the report counts them as left out.
  virtual std::vector<absl::Status> Add(std::span<const Example> examples) = 0;

  // Learns the examples that were accepted. Call one of these two, once.
  virtual absl::StatusOr<Report> Commit(const CommitOptions& options) = 0;

  // Forgets them instead, as Classifier::Forget() does; labels are ignored.
  virtual absl::StatusOr<Report> CommitForget(bool dry_run) = 0;
};

}  // namespace tamis

#endif  // TAMIS_BATCH_H_
