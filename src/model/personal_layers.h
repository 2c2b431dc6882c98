#ifndef TAMIS_MODEL_PERSONAL_LAYERS_H_
#define TAMIS_MODEL_PERSONAL_LAYERS_H_

#include <map>
#include <string>

#include "model/corrected.h"

namespace tamis {

// For a per-user model: a table of live steps for each user, on top of a shared
// learner. It only reads that, so no user's lessons change another's scores.
// The methods are those of Learner, for features that name a user.
class PersonalLayers final : public Tables {
 public:
  // `shared` must outlive the layers.
  PersonalLayers(const CorrectedLearner* shared, const ModelOptions& options);

  void Learn(const Sample& sample);
  void Apply(const Sample& sample, int sign);

  // These two add to what the shared learner has made of the document. The
  // first returns whether the user's steps have moved any score.
  bool Score(const Features& features, Scores* scores) const;
  void Explain(const Question& question, Explanation* explanation) const;

  void Save(Part part, Encoder* out) const override;
  void Load(Part part, Decoder* in) override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  TableSize Size() const override { return size_; }
  std::vector<KeyIndex*> GrowingIndexes() override;

 private:
  struct Layer {
    CountTable table;
    TableSize size;  // Its part of size_.
  };

  // One feature of a document in its user's layer.
  struct Term {
    size_t place;  // Among the keys.
    int section;
    CountTable::Row row;
    double rarity;  // In the shared model, from 0 to 1.
    double reach;   // What a step of 1 adds to the sum under x.
    double weight;  // What each unit of the row's steps adds to a score.
  };

  std::string NameOf(std::string_view user) const;
  const Layer* Find(std::string_view user) const;
  template <typename Visit>
  void ForEachTerm(const Features& features, Visit visit) const;
  void Change(const Sample& sample, CountTable::Change change);
  void Measure(Layer* layer);

  const CorrectedLearner& shared_;
  const bool mail_users_;  // Whether names are read as in mail/user.h.
  std::map<std::string, Layer, std::less<>> layers_;  // By user.
  Layer* last_changed_ = nullptr;
  TableSize size_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_PERSONAL_LAYERS_H_
