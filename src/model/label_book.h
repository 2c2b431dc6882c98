#ifndef TAMIS_MODEL_LABEL_BOOK_H_
#define TAMIS_MODEL_LABEL_BOOK_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/sample.h"
#include "model/tables.h"

namespace tamis {

// The labels of a spam filter.
inline constexpr std::string_view kSpam = "spam";
inline constexpr std::string_view kHam = "ham";

// A model's labels, numbered in order of arrival, and how many shared lessons
// each has. In a multi-label model, the lessons
// without any label have one here, whose name is empty.
class LabelBook {
 public:
  struct Counts {
    uint64_t lessons = 0, weight = 0;
    // The lessons that the last replay had, and how many of them still count.
    uint64_t fitted = 0, still_fitted = 0;
    // How many of the lessons are a starter's. Each weighs so little that a few
    // of the user's own set the priors.
    uint64_t starter = 0;
  };

  struct Label {
    uint64_t own_lessons() const { return counts.lessons - counts.starter; }
    // How many lessons have come or gone since the last replay.
    uint64_t changes() const {
      return counts.fitted + counts.lessons - 2 * counts.still_fitted;
    }

    std::string name;
    Counts counts;
  };

  size_t size() const { return labels_.size(); }
  const std::vector<Label>& all() const { return labels_; }
  const Label& operator[](size_t number) const { return labels_[number]; }
  // The numbers of those that have lessons, in alphabetical order.
  std::vector<uint32_t> Active() const;
  // kNoLabel for a name that is not here.
  uint32_t Find(std::string_view name) const;
  // The sum of the lessons' weights, each counted once.
  uint64_t weight() const { return weight_; }
  uint32_t spam() const { return spam_; }
  uint32_t ham() const { return ham_; }

  // The numbers of a Sample's `label_names`, which are added if need be. They
  // last as long as the book.
  std::span<const uint32_t> Numbers(std::string_view names);
  // Numbers the labels of a replay by their names, and fills in the samples'.
  void NumberAll(std::span<Sample> samples);

  void Count(const Sample& sample, int sign);
  // Takes the lessons so far for those of a replay.
  void FinishFit();

  // Part::kFit has the names and `fitted`. Loading returns false on damage.
  void Save(Part part, Encoder* out) const;
  bool Load(Part part, Decoder* in);
  // Completes Part::kFormat2, which has these two lists further on.
  void SetFormat2Counts(std::span<const uint64_t> lessons,
                        std::span<const uint64_t> still_fitted);

 private:
  uint32_t Add(std::string_view name);

  std::vector<Label> labels_;
  std::vector<uint32_t> by_name_;
  uint64_t weight_ = 0;
  uint32_t spam_ = kNoLabel, ham_ = kNoLabel;
  absl::flat_hash_map<std::string, std::vector<uint32_t>> numbers_;
};

// Calls visit(name) for each of a Sample's `label_names`, or once for none.
template <typename Visit>
void ForEachLabel(std::string_view names, Visit visit) {
  for (size_t end = 0; end != std::string_view::npos;) {
    end = names.find(kLabelSeparator);
    visit(names.substr(0, end));
    names.remove_prefix(std::min(end, names.size() - 1) + 1);
  }
}

}  // namespace tamis

#endif  // TAMIS_MODEL_LABEL_BOOK_H_
