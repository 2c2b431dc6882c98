// Cells that hold several labels.

#ifndef TAMIS_INPUT_LABEL_CELLS_H_
#define TAMIS_INPUT_LABEL_CELLS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"

namespace tamis {

// Appends the labels in a cell: the parts between separators, or the elements
// of a list as JSON, Python, NumPy or Label Studio write it. An empty separator
// stands for a comma.
void SplitLabels(std::string_view cell, std::string_view separator,
                 std::vector<std::string>* labels);

// A cell that SplitLabels() takes apart again.
std::string JoinLabels(std::span<const std::string> labels,
                       std::string_view separator);

// Whether a label's own column says that the row has it.
absl::StatusOr<bool> ReadIndicator(std::string_view column,
                                   std::string_view cell);

// Notices when what should be single labels are lists: "a,b" beside "a" and
// "b", or "['a', 'b']".
class ListDetector {
 public:
  // The `known` labels are never taken for lists. With `multi_label`, cells are
  // meant to be lists, and it notices those whose separator is not a comma.
  explicit ListDetector(std::span<const std::string> known,
                        bool multi_label = false);

  // Fails, with the options to give, once the cells so far show a list.
  absl::Status Add(std::string_view cell);

 private:
  struct Suspect {
    std::string cell;
    char separator;
    std::vector<std::string> parts;
  };

  absl::Status AddOne(std::string_view cell);

  const bool multi_label_;
  absl::flat_hash_set<std::string> cells_;
  std::vector<Suspect> suspects_;
};

}  // namespace tamis

#endif  // TAMIS_INPUT_LABEL_CELLS_H_
