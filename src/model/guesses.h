#ifndef TAMIS_MODEL_GUESSES_H_
#define TAMIS_MODEL_GUESSES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "model/sample.h"
#include "model/tables.h"
#include "util/array.h"

namespace tamis {

// The texts whose guessed labels a model has counted. Users score those very
// texts, and each would confirm its own guess, and seem surer than it is. So
// this keeps how much that adds to its score, to be taken off again.
class Guesses {
 public:
  struct Guess {
    uint64_t fingerprint;
    uint32_t label;
    float echo;  // What its own counts add to that label's lead.
  };

  // An unlabelled text's trace has the label that the replay counted it under,
  // as the rival of a step of no amount. Otherwise its stage is kLeftOut.
  static Trace TraceFor(uint32_t label);
  // The sample as the learner counts it, with no label if it does not.
  static Sample AsCounted(Sample sample);

  // REQUIRES: they are in the order of their fingerprints.
  void Set(std::span<const Guess> guesses);

  std::span<const Guess> all() const { return guesses_.values(); }
  // Null if the document is not among them.
  const Guess* Find(const Features& features) const;

  void Save(Encoder* out) const { out->PutArray(all()); }
  void Load(Decoder* in) { guesses_ = Array<Guess>(in); }

 private:
  Array<Guess> guesses_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_GUESSES_H_
