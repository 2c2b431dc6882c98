#ifndef TAMIS_MODEL_GUESSER_H_
#define TAMIS_MODEL_GUESSER_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "model/formula.h"
#include "model/sample.h"
#include "model/score_table.h"

namespace tamis {

// Guesses the labels of unlabelled texts. It counts the most confident as if
// they were lessons, scores all again, each without its own counts, and goes on
// with more of them. That takes many passes, so it has only the Naive Bayes
// term of formula.h, and goes over a list of the documents of each feature.
class Guesser {
 public:
  // Together, the lessons and the unlabelled texts.
  static constexpr size_t kMaxDocuments = size_t{1} << 24;
  // The memory that it takes for each feature of each of them.
  static constexpr size_t kBytesPerFeature = 16;

  // A value for each label, for long texts and then for short ones. Only short
  // texts have the fine features, which makes them so alike that they would all
  // get one label. So each kind has its own quotas.
  using ByLength = std::array<std::vector<double>, 2>;
  static size_t LengthOf(const Sample& text) {
    return text.features.vector.fine ? 1 : 0;
  }

  // The lessons have one label each, below `labels`. Both spans must outlive
  // the guesser.
  Guesser(std::span<const Sample> lessons, std::span<const Sample> unlabelled,
          size_t labels, const Tuning& tuning, double alpha);

  // Returns a label or kNoLabel for each unlabelled text. The labels come in
  // the proportions of `shares`. `advice` has the texts' scores without any
  // guesses. It is added in every round, or the guesses would drift towards the
  // groups that the texts fall into, which need not be the labels. The lessons
  // that `held_out` marks play no part.
  std::vector<uint32_t> Guess(const ByLength& shares, const ScoreTable& advice,
                              const std::vector<bool>& held_out);

  // How each lesson scores, given the other lessons and these guesses.
  ScoreTable ScoreLessons(std::span<const uint32_t> guesses);

 private:
  struct Posting {
    uint32_t count : 8;  // As in Repeat.
    uint32_t document : 24;
  };

  size_t size() const { return lessons_.size() + unlabelled_.size(); }
  const SparseVector& VectorOf(size_t document) const;
  void ListDocuments();
  void SetLabels(std::span<const uint32_t> guesses,
                 const std::vector<bool>& held_out);
  ScoreTable Score(size_t first, size_t last);
  bool AddFeature(std::span<const Posting> postings, size_t last,
                  const Formula& formula);

  const std::span<const Sample> lessons_, unlabelled_;
  const uint32_t labels_;
  const Tuning& tuning_;
  const double alpha_;

  // The documents of each feature that several have, in order. The lessons are
  // numbered first.
  std::vector<Posting> postings_;
  std::vector<uint32_t> ends_;    // Of each such feature's postings.
  std::vector<uint32_t> unique_;  // How many other features each document has.

  // The label that each document is counted under, or else labels_.
  std::vector<uint32_t> counted_as_;
  // For each document, a sum for each label, and then that of its features' g.
  const size_t width_;
  std::vector<float> sums_;
  // Buffers for one feature, by label.
  std::vector<uint32_t> counts_, present_;
  std::vector<float> weights_, own_weights_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_GUESSER_H_
