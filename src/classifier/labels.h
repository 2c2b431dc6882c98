#ifndef TAMIS_CLASSIFIER_LABELS_H_
#define TAMIS_CLASSIFIER_LABELS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "tamis/options.h"

namespace tamis {

// Labels that differ only in case or surrounding spaces, or as 5 and 5.0 do,
// are one label. This picks the spelling: a fixed one if there is any, or else
// the most used.
class LabelSpellings {
 public:
  // "ham", "spam" and the model's declared labels are fixed from the start.
  explicit LabelSpellings(const ModelOptions& options);
  LabelSpellings(const LabelSpellings&) = delete;

  void Fix(std::string_view label);

  // Counts a use. Fails with kInvalidArgument if the label is not allowed, and
  // with kFailedPrecondition if there are too many.
  absl::Status Use(std::string_view label);

  // Likewise, for each of a Lesson's labels.
  absl::Status UseAll(std::string_view labels);

  // The spelling for a label; for one never met, the label itself, trimmed.
  // It may change with the next Use(), unless it is fixed.
  std::string_view Spelling(std::string_view label) const;

 private:
  struct Best {
    std::string spelling;
    uint64_t uses = 0;
    bool fixed = false;
    bool counted = false;  // Towards the limit.
  };

  struct Variant {
    Best* best;  // In by_key_.
    uint64_t uses = 0;
  };

  const ModelOptions& options_;
  absl::node_hash_map<std::string, Best> by_key_;
  absl::flat_hash_map<std::string, Variant> variants_;
  size_t size_ = 0;
};

// Fails unless `name` is short and one line of UTF-8. `what` it is goes into
// the message.
absl::Status CheckName(std::string_view what, std::string_view name);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_LABELS_H_
