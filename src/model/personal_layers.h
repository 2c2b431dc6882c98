#ifndef TAMIS_MODEL_PERSONAL_LAYERS_H_
#define TAMIS_MODEL_PERSONAL_LAYERS_H_

#include <map>
#include <string>

#include "model/corrected.h"

namespace tamis {

// Wraps a shared learner with a table of live steps for each user. It only
// reads the shared learner, so no user's lessons change another's scores.
// The methods are those of Learner, for features that name a user.
class PersonalLayers {
 public:
  // `shared` must outlive the layers.
  explicit PersonalLayers(const CorrectedLearner* shared) : shared_(*shared) {}

  void Learn(const Sample& sample);
  void Apply(const Sample& sample, int sign);
  void MakeRoom(RwLock* readers);

  // These two add to what the shared learner has made of the document.
  void Score(const Features& features, Scores* scores) const;
  void Explain(const Question& question, Explanation* explanation) const;

  uint64_t MemoryBytes() const { return bytes_; }
  uint64_t AllocatedBytes() const { return allocated_; }
  uint64_t Digest(std::span<const uint64_t> label_hashes) const;

  void Save(Encoder* out) const;
  void Load(Decoder* in);

 private:
  // One feature of a document in its user's layer.
  struct Term {
    size_t place;  // Among the keys.
    int section;
    CountTable::Row row;
    double rarity;  // In the shared model, from 0 to 1.
    double reach;   // What a step of 1 adds to the sum under x.
    double weight;  // What each unit of the row's steps adds to a score.
  };

  template <typename Visit>
  void ForEachTerm(const Features& features, Visit visit) const;
  void Change(const Sample& sample, CountTable::Change change);

  const CorrectedLearner& shared_;
  std::map<std::string, CountTable, std::less<>> tables_;  // By user.
  CountTable* last_changed_ = nullptr;
  uint64_t bytes_ = 0, allocated_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_PERSONAL_LAYERS_H_
