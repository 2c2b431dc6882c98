// The options that describe inputs, and the ways in which commands consume
// them.

#ifndef TAMIS_TOOLS_CLI_INPUTS_H_
#define TAMIS_TOOLS_CLI_INPUTS_H_

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/console.h"
#include "input/input.h"
#include "input/votes.h"
#include "tamis/classifier.h"

namespace tamis::cli {

OptionGroup InputOptionGroup();

absl::StatusOr<InputOptions> InputOptionsFrom(const Arguments& arguments,
                                              const ModelInfo& info);
absl::StatusOr<InputOptions> InputOptionsFrom(const Arguments& arguments,
                                              const Classifier& classifier);

// Gathers items into runs that are worth a thread's while, reusing their
// buffers.
class ItemRun {
 public:
  // Takes `*item`, and returns whether the run is now full.
  bool Add(Item* item);
  void Clear() { size_ = bytes_ = 0; }
  std::span<Item> items() { return {items_.data(), size_}; }

  explicit ItemRun(size_t scale = 1) : scale_(scale) {}

 private:
  size_t scale_;
  std::vector<Item> items_;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

// Adds items to a batch, a run at a time, and reports those that are unusable.
class BatchFiller : public ItemSink {
 public:
  // Gives the batch to add to. It is not called until there is a use for one.
  using Opener = std::function<absl::StatusOr<Batch*>()>;

  BatchFiller(Opener open, bool labelled, Progress* progress,
              Problems* problems);

  absl::Status Start(std::string_view name) override;
  absl::Status Add(Item* item) override;
  void Note(std::string_view text) override { Say(text); }

  // Adds the items that are waiting for their run to fill.
  absl::Status Flush();
  // The rows that follow are counted apart from those before; see Votes.
  void EndVotes();

  uint64_t seen() const { return seen_; }    // Usable or not.
  uint64_t taken() const { return taken_; }  // By a batch.

 private:
  const Opener open_;
  const bool labelled_;
  Progress* const progress_;
  Problems* const problems_;
  std::optional<std::string> source_;  // Not yet told to the batch.
  ItemRun run_;
  Votes votes_;
  uint64_t seen_ = 0, taken_ = 0;
};

// Reads all usable items into memory. The rows of a file that are one lesson
// become one item.
absl::StatusOr<std::vector<Item>> ReadCorpus(std::span<const std::string> paths,
                                             const InputOptions& options,
                                             Problems* problems);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_INPUTS_H_
