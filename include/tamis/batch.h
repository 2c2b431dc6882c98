#ifndef TAMIS_BATCH_H_
#define TAMIS_BATCH_H_

#include <span>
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
  std::string user;
  // A routine job chose the label. It never overrides a person's, and retires
  // first.
  bool automatic = false;
  // When forgetting finds no row with the document's id, take the latest lesson
  // that has its content and no id.
  bool or_without_id = false;
};

struct Example {
  Document document;
  std::string_view label;
};

// Many lessons that go live together or not at all. Their order does not affect
// the model's quality. Not thread-safe.
class Batch {
 public:
  // What to do with a source whose rows have no ids and were mostly learned
  // before, as in a cumulative export.
  enum class Overlap { kRefuse, kOnlyNew, kAgain };

  struct CommitOptions {
    Overlap overlap = Overlap::kRefuse;
    bool dry_run = false;
  };

  virtual ~Batch() = default;

  // Says that the examples which follow come from the file `name`, so that it
  // is not learned twice. An empty name stands for no file.
  virtual void StartSource(std::string_view name) = 0;

  // Takes what it needs from the examples, on all cores, and answers for each.
  virtual std::vector<absl::Status> Add(std::span<const Example> examples) = 0;

  // Learns the examples that were accepted. Call one of these two, once.
  virtual absl::StatusOr<Report> Commit(const CommitOptions& options) = 0;

  // Forgets them instead, as Classifier::Forget() does; labels are ignored.
  virtual absl::StatusOr<Report> CommitForget(bool dry_run) = 0;
};

}  // namespace tamis

#endif  // TAMIS_BATCH_H_
