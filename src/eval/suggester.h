#ifndef TAMIS_EVAL_SUGGESTER_H_
#define TAMIS_EVAL_SUGGESTER_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "input/input.h"
#include "tamis/classifier.h"

namespace tamis {

// Picks the documents that are most worth labelling next: those whose two best
// labels are closest or, of several labels, one is closest to its threshold;
// mixed with some at random, which keep the model's probabilities honest. It
// never picks a lesson, an empty document or the same content twice. Its memory
// grows with the number of picks only.
class Suggester : public ItemSink {
 public:
  struct Pick {
    Item item;
    Result result;
  };

  // `classifier` must outlive the suggester. REQUIRES: count > 0.
  Suggester(const Classifier* classifier, std::string user, size_t count);

  absl::Status Add(Item* item) override;

  // The picks, in an order in which any first few have the same mix.
  absl::StatusOr<std::vector<Pick>> Finish();

 protected:
  // Told of each document that cannot be used.
  virtual void Refuse(const absl::Status& problem) = 0;

 private:
  // The best so far, by a rank that is low for good ones, and then by content.
  using Shortlist = std::map<std::pair<double, uint64_t>, Pick>;

  absl::Status Weigh();
  void Offer(const Shortlist::key_type& rank, const Item& item,
             const Result& result, Shortlist* list) const;

  const Classifier& classifier_;
  const std::string user_;
  const size_t count_;
  std::vector<Item> waiting_;
  size_t waiting_bytes_ = 0;
  Shortlist doubtful_, random_;
};

}  // namespace tamis

#endif  // TAMIS_EVAL_SUGGESTER_H_
