#ifndef TAMIS_MODEL_WORK_TABLE_H_
#define TAMIS_MODEL_WORK_TABLE_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "model/count_table.h"
#include "model/formula.h"
#include "model/learner.h"
#include "model/resemblance.h"
#include "model/vocabulary.h"

namespace tamis {

// The counts and steps of a set of lessons, laid out for a replay to go over
// them. Call Count(), then Weigh() if lessons are to be scored, and Finish()
// last. Not thread-safe.
//
// Most features belong to a single lesson. Left out of that one they say
// nothing, so they get no row here, and share one in the finished table. Every
// other feature has a slot for each label or, if it is rare and the labels are
// many, for some of them.
class WorkTable {
 public:
  // The sums under x in model/formula.h, for one section of a lesson.
  struct Sums {
    std::vector<double> weights;  // By label, without the labels' sizes.
    double bayes_share = 0;       // The sum of g.
    double reach = 0;             // As in steps.h.
    Rarities rarities;            // Right only for a lesson of spam.
  };

  // The samples must outlive the table.
  WorkTable(std::span<const Sample> samples, size_t labels)
      : samples_(samples), labels_(labels), vocabulary_(samples) {}

  // If it is stopped, the table is unusable.
  void Count(const FitOptions& options);
  const Totals& totals() const { return totals_; }
  // The sum of FeatureBytes(), which footprint.h explains.
  uint64_t footprint() const { return footprint_; }

  // Works out each slot's part of the formula with one lesson left out.
  void Weigh(const Formula& formula, uint32_t flagged);

  // Chooses one section of a lesson for the next two methods, and returns how
  // many features it has.
  size_t Select(size_t lesson, int section);
  // Scores it as if the lesson were not counted.
  void Sum(const Formula& formula, Sums* sums);
  void Add(const Step& step);

  CountTable Finish() &&;

 private:
  static constexpr size_t kLanes = 4;
  using Floats = float __attribute__((vector_size(16)));
  using Integers = int32_t __attribute__((vector_size(16)));

  using Pair = std::array<uint16_t, 2>;

  // Four slots of a row, in one cache line.
  struct alignas(64) Block {
    Floats bayes;  // g * Evidence(count)
    Integers steps;
    // With a lesson of the slot's label left out: q, and the fall in `bayes`.
    std::array<Pair, kLanes> own;
    std::array<uint16_t, kLanes> labels;
    // These are set in a row's first block. A row with room for all labels has
    // them in order.
    Pair rarity;  // The second is 0 unless two spam lessons have the feature.
    uint16_t size : 15, section : 1;
    uint16_t blocks;
  };

  // A rival's part of a step, on a feature that has no room for it. Only the
  // finished table has these.
  struct Stray {
    uint32_t row;
    uint16_t label;
    int32_t amount;
  };

  size_t BlocksForAll() const { return (labels_ + kLanes - 1) / kLanes; }
  size_t SlotOf(uint32_t row, uint32_t label);
  void MakeRows();
  double OwnBayes(uint32_t label, const Formula& formula);
  static Floats Widen(Pair first, Pair second);
  template <bool kOneBlock>
  Floats SumRows(const Formula& formula);
  size_t Spell(uint32_t row, std::span<const Stray>* strays,
               CountTable::Entry* entries) const;

  const std::span<const Sample> samples_;
  const size_t labels_;
  Totals totals_;
  uint64_t footprint_ = 0;
  Vocabulary vocabulary_;  // Gives the first block of each row.
  Array<Block> blocks_;
  Array<uint32_t> counts_;  // One for each slot.
  std::vector<Stray> strays_;

  std::span<const uint32_t> own_labels_;  // Of the selected lesson.
  Vocabulary::Selection rows_;
  std::vector<Floats> sums_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_WORK_TABLE_H_
