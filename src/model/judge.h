#ifndef TAMIS_MODEL_JUDGE_H_
#define TAMIS_MODEL_JUDGE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"
#include "tamis/options.h"
#include "tamis/result.h"

namespace tamis {

// Turns a model's scores into verdicts. Every label, probability and status
// that Tamis reports is decided here. Const methods are thread-safe.
class Judge {
 public:
  // How the model's lessons came about.
  struct Feedback {
    std::string_view
        one_sided;            // The label of nearly all recent ones, or empty.
    uint64_t unreplayed = 0;  // How many have come since the last replay.
    uint64_t automatic = 0;
  };

  // Call after each Model::Prepare(), and pass the same model to the others.
  void Prepare(const Model& model, const ModelOptions& options,
               const Feedback& feedback);

  // Returns the leading labels' numbers; they mean nothing without lessons.
  Model::Leaders Decide(const Model& model, const Features& features,
                        Result* result) const;

  // `names` has the names of the keys in `features`.
  Explanation Explain(const Model& model, const Features& features,
                      std::span<const std::string> names) const;

  // What the model lacks; empty once it is ready.
  const std::string& not_ready() const { return not_ready_; }

 private:
  // Another label is `sure` only if it is ahead of this one by `lead`.
  struct Guard {
    uint32_t label;
    double lead;
    std::string reason;
  };

  void PreparePriors(const Model& model, const ModelOptions& options);
  void PrepareGuards(const Model& model, const ModelOptions& options,
                     const Feedback& feedback);
  static void Calibrate(const Model& model, const Scores& scores,
                        const Model::Leaders& leaders, Result* result);
  std::string_view Doubt(const Scores& scores, const Model::Leaders& leaders,
                         double probability) const;

  bool textbook_ = false;
  std::shared_ptr<const std::vector<std::string>> labels_;
  std::string not_ready_;
  std::vector<double> priors_;  // These two follow Model::active().
  std::vector<double> shifts_;  // What the chosen priors add to the scores.
  std::vector<Guard> guards_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_JUDGE_H_
