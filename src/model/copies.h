#ifndef TAMIS_MODEL_COPIES_H_
#define TAMIS_MODEL_COPIES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/chains.h"
#include "model/sample.h"
#include "model/tables.h"

namespace tamis {

// Equal for documents that a model cannot tell apart.
uint64_t Fingerprint(const Features& features);

// The documents that were taught more than once, or with a large weight. The
// default kind counts each of them once, or a few stock phrases would drown the
// other lessons. This keeps what that loses: how often each label was given.
//
// Lessons since the last replay are all kept, as any may turn out to repeat.
class Copies final : public Tables {
 public:
  // `doubt` is as Tuning::copies_doubt.
  explicit Copies(double doubt) : doubt_(doubt) {}

  // A document of no more than this weight counts as taught once.
  void set_typical_weight(uint64_t weight) { typical_weight_ = weight; }

  // Adds or subtracts a lesson whose trace is `repeated`. Returns whether the
  // learner must do so too: of the fitted lessons that have the same document
  // and labels, it counts only the first to come and the last to go.
  bool Count(const Sample& sample, int sign);
  // Takes the lessons so far for those of a replay.
  void FinishFit();

  // How a new lesson stands to those of the same document.
  enum class Standing { kFirst, kMajority, kMinority };
  Standing StandingOf(const Sample& sample) const;

  // Sets `copies` and `copies_share`.
  void Score(const Features& features, Scores* scores) const;

  void Save(Part part, Encoder* out) const override;
  void Load(Part part, Decoder* in) override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  TableSize Size() const override;
  std::vector<KeyIndex*> GrowingIndexes() override;

 private:
  // Under kNoLabel is the total. Amounts wrap around, so some are negative.
  struct Tally {
    uint64_t label, amount;
  };
  // A base, and what has been added to it since.
  struct Layers {
    void Add(uint64_t key, const Tally& tally);
    // The total, and the other tallies that are not 0.
    uint64_t Find(uint64_t key, std::vector<Tally>* tallies) const;

    Chains<Tally> base, delta;
  };

  const double doubt_;
  uint64_t typical_weight_ = kUnitWeight;
  Layers weights_;  // By fingerprint.
  Layers fitted_;   // How many lessons there are, by fingerprint and labels.
};

}  // namespace tamis

#endif  // TAMIS_MODEL_COPIES_H_
