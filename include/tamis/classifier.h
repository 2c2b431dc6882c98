// The entry point of the Tamis library.
//
// Failures are absl::Status values of these kinds:
//   kInvalidArgument     the document or label is unusable
//   kOutOfRange          it is past a limit
//   kFailedPrecondition  the options are wrong, or conflict with the model's
//   kNotFound, kAlreadyExists, kPermissionDenied
//   kDataLoss            the model is damaged
//   kUnimplemented       the model is of a newer format
//   kCancelled           the caller stopped it
//   kUnavailable         the disk or the shared log failed; retrying may work
// Some also name a remedy: see remedy.h.

#ifndef TAMIS_CLASSIFIER_H_
#define TAMIS_CLASSIFIER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tamis/batch.h"
#include "tamis/document.h"
#include "tamis/options.h"
#include "tamis/result.h"

namespace tamis {

struct OpenOptions {
  // Whether threads of the classifier's own call Refresh() and Maintain().
  bool background = true;
  // Whether to check all of a large log now, rather than each lesson on use.
  bool verify = false;
  // "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?stream=NAME]", to share
  // the model's lessons with other machines.
  std::string shared_log;
  // Opens a model faster, as if it were a file of weights that Refresh() keeps
  // up to date. It cannot be changed, and knows nothing of its lessons.
  bool only_scoring = false;
  // Whether to copy the weights into memory, where they are safe from whatever
  // later happens to their file. `background` implies it.
  bool private_copy = false;
};

// One request to learn or forget.
struct Change {
  Document document;
  std::optional<std::string_view> label;  // None: forget the document.
  LessonOptions options;
  // As in Example. To learn only these labels, or none, `label` is "".
  std::span<const std::string> labels;
  double weight = 1;
};

// The lessons that have all of the given properties. An empty name is an error.
struct Selector {
  std::optional<std::string> batch, user;
  std::optional<int64_t> since, until;  // Unix microseconds.
  // A row's id, a message's Message-ID or the name it was learned under. Every
  // version of such a document is selected.
  std::optional<std::string> id;
  bool automatic = false;
  bool disputed = false;  // As in UserInfo.
};

// A model: the sum of its lessons. All methods are thread-safe, and any number
// of processes may have one model open. A change is on disk when it returns.
class Classifier {
 public:
  // Makes the directory `path`, private to its owner, with an empty model.
  static absl::Status Create(const std::string& path,
                             const ModelOptions& options = {});

  // `path` is a model's directory, or a file that Export() or ExportWeights()
  // wrote. A file is only read, and changes fail with kFailedPrecondition.
  // "builtin:sentiment" and "builtin:sentiment-neutral" stand for the exports
  // of the starter models, here and wherever another model is read.
  static absl::StatusOr<std::unique_ptr<Classifier>> Open(
      const std::string& path, const OpenOptions& options = {});

  // A model that is never saved. It maintains itself as it learns.
  static absl::StatusOr<std::unique_ptr<Classifier>> InMemory(
      const ModelOptions& options = {});

  // Likewise, but it starts as a copy of the model or export at `path`.
  static absl::StatusOr<std::unique_ptr<Classifier>> Load(
      const std::string& path);

  // Makes the model at `path` the one that Export() wrote to `file`. An
  // existing model is replaced only if `replace` is set.
  static absl::Status Import(const std::string& file, const std::string& path,
                             bool replace);

  // The options that some models or exports have in common, to merge them into.
  static absl::StatusOr<ModelOptions> OptionsOf(
      std::span<const std::string> paths);

  // Rebuilds a damaged model from what can be read, and returns how many bytes
  // could not. The damaged log is kept beside the new one.
  static absl::StatusOr<uint64_t> Salvage(const std::string& path);

  Classifier(const Classifier&) = delete;
  Classifier& operator=(const Classifier&) = delete;
  virtual ~Classifier() = default;

  // Sets a status for each document and, where that is OK, a result. Many at
  // once are faster, and reusing the results spares all allocation. `user`
  // matters only to a per-user or mail model. Scoring changes nothing, and
  // never waits for a write to disk. REQUIRES: the three spans have one size.
  virtual void ScoreAll(std::span<const Document> documents,
                        std::string_view user, std::span<Result> results,
                        std::span<absl::Status> statuses) const = 0;
  absl::Status Score(const Document& document, std::string_view user,
                     Result* result) const;
  absl::StatusOr<Result> Score(const Document& document) const;

  virtual absl::StatusOr<Explanation> Explain(const Document& document,
                                              std::string_view user) const = 0;

  // Answers for each document. In a per-user model, the lessons are `user`'s.
  // It goes over all lessons, so ask about many documents at once.
  virtual absl::StatusOr<std::vector<Recognition>> Recognize(
      std::span<const Document> documents, std::string_view user) const = 0;

  // Makes the changes in order, and answers for each. They share writes to
  // disk, also with those of other threads.
  virtual std::vector<absl::StatusOr<Receipt>> Apply(
      std::span<const Change> changes) = 0;
  absl::StatusOr<Receipt> Learn(const Document& document,
                                std::string_view label,
                                const LessonOptions& options = {});
  // Removes every version of the document. For text or a row without an id, it
  // removes the latest lesson with that content. With a user, it removes only
  // that user's reports of a message.
  absl::StatusOr<Receipt> Forget(const Document& document,
                                 const LessonOptions& options = {});

  // For many lessons at once. The batch must not outlive the classifier.
  virtual std::unique_ptr<Batch> NewBatch(const LessonOptions& options) = 0;

  // Removes lessons; those they had superseded count again.
  virtual absl::StatusOr<Report> Undo(const Selector& selector,
                                      bool dry_run) = 0;

  // Adds the lessons of other models or exports, unless they are here already.
  virtual absl::StatusOr<Report> Merge(std::span<const std::string> others) = 0;

  // Writes the options and lessons to one private file, atomically. It replaces
  // an empty file or one that Tamis exported; any other is kAlreadyExists.
  virtual absl::Status Export(const std::string& file) const = 0;

  // Likewise, but only what scoring reads. The file gives the same results as
  // the model, and has no lessons, so it replaces no file that has.
  virtual absl::Status ExportWeights(const std::string& file) const = 0;

  // Recomputes the model from its live lessons alone, and erases forgotten
  // ones from the disk.
  virtual absl::Status Rebuild() = 0;

  // Changes the options that can change. The others must be as they were.
  virtual absl::Status SetOptions(const ModelOptions& options) = 0;
  virtual ModelOptions options() const = 0;

  // A full description reads the whole model and verifies the log.
  virtual absl::StatusOr<ModelInfo> Describe(bool full) const = 0;

  // Takes in what other processes have changed.
  virtual absl::Status Refresh() = 0;

  // Replays the lessons or takes a snapshot if enough has changed. Without it,
  // the order of lessons affects accuracy and the model opens more slowly.
  virtual absl::Status Maintain() = 0;

  // The bytes that Maintain() would work through now; 0 if nothing is due.
  virtual uint64_t MaintenanceBytes() const = 0;

  // The secret that a model's directory keeps for the clients of a daemon.
  // kNotFound if there is no directory.
  virtual absl::StatusOr<std::string> Token() const = 0;

  // Fails while lessons cannot be read or stored, or maintenance keeps failing.
  virtual absl::Status Health() const = 0;

  // How far this machine is behind the shared log, in seconds; none without
  // one.
  virtual std::optional<double> SharedLogLag() const = 0;

 protected:
  Classifier() = default;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_H_
