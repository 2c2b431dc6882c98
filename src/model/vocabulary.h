#ifndef TAMIS_MODEL_VOCABULARY_H_
#define TAMIS_MODEL_VOCABULARY_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/formula.h"
#include "model/key_index.h"
#include "model/learner.h"

namespace tamis {

// The features of a set of lessons, each with a value. They are numbered as
// they are met, so the common ones lie close together. It remembers which of
// them each lesson has, as far as memory allows, so that a replay looks up a
// lesson's keys only once. Not thread-safe.
class Vocabulary {
 public:
  // Marks the value of a feature that a single lesson has.
  static constexpr uint32_t kUnique = uint32_t{1} << 31;
  // So many words can be read past the end of a Selection's values.
  static constexpr size_t kLookAhead = 64;

  // The features in one section of a lesson.
  struct Selection {
    std::span<const uint32_t> values;  // Of those that other lessons have too.
    const uint8_t* repeats = nullptr;  // How often the lesson has each of them.
    size_t unique = 0;                 // How many others there are.
  };

  // The samples must outlive the vocabulary.
  explicit Vocabulary(std::span<const Sample> samples) : samples_(samples) {}

  // Adds up `*totals`, unless it is stopped. A value is then kSections * N +
  // the feature's section, where N counts the labels of the lessons that have
  // it. With kUnique, N is the place of the only such lesson.
  void Count(const FitOptions& options, Totals* totals);

  // They may be changed before the first Select() and after the last.
  std::span<uint32_t> values() {
    return {values_.mutable_data() + 1, values_.size() - 1};
  }

  // Valid until the next call. The first calls must take all sections in order.
  Selection Select(size_t lesson, int section);

  // Ends the selections, and frees their memory.
  void DropLists() {
    lists_ = {};
    repeats_ = {};
  }

  // An index from keys to what values() has now.
  KeyIndex Finish() &&;

 private:
  void CountFurtherLabels(const Sample& sample);
  uint32_t* Room(size_t first, size_t size);
  size_t Number(size_t first, size_t place);
  void CountSection(size_t lesson, int section,
                    std::span<const uint32_t> numbers, Totals* totals);

  const std::span<const Sample> samples_;
  KeyIndex index_;             // Gives the numbers.
  Array<uint32_t> values_{1};  // By number. No feature has the number 0.
  std::vector<uint32_t> keys_, new_places_;
  std::vector<uint32_t*> opened_;

  // The features of the first `listed_` sections. Count() lists their numbers,
  // and the first Select() of each puts a Selection in their place.
  Array<uint32_t> lists_;
  Array<uint8_t> repeats_;
  size_t listed_ = 0;
  size_t next_numbers_ = 0;           // Where the remaining numbers start.
  std::vector<size_t> starts_ = {0};  // Where each Selection starts.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_VOCABULARY_H_
