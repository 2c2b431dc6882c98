#include "model/guesser.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "model/judge.h"

namespace tamis {
namespace {

using Floats = float __attribute__((vector_size(16)));
constexpr size_t kLanes = 4;

// Sorts by the upper halves, and keeps the order of those that are equal.
void SortByKey(std::vector<uint64_t>* items) {
  constexpr int kDigitBits = 11;
  std::vector<uint64_t> sorted(items->size());
  for (int shift = 32; shift < 64; shift += kDigitBits) {
    std::array<uint32_t, 1 << kDigitBits> places{};
    for (const uint64_t item : *items)
      ++places[(item >> shift) % places.size()];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const uint64_t item : *items) {
      sorted[places[(item >> shift) % places.size()]++] = item;
    }
    items->swap(sorted);
  }
}

// Gives each label its quota of the documents, the clearest cases first. A
// label that is full leaves a document to its runner-up, since a model of few
// lessons may favour one label throughout.
std::vector<uint32_t> Choose(std::span<const Sample> texts,
                             const ScoreTable& scores,
                             Guesser::ByLength quotas) {
  struct Candidate {
    float lead;
    uint32_t document, label;
  };
  std::vector<Candidate> candidates;
  for (uint32_t i = 0; i < scores.size(); ++i) {
    const Leaders leaders = Leaders::Of(scores[i]);
    if (leaders.lead == 0) continue;
    const auto lead = static_cast<float>(leaders.lead);
    candidates.push_back({lead, i, static_cast<uint32_t>(leaders.first)});
    candidates.push_back({-lead, i, static_cast<uint32_t>(leaders.second)});
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::lead);
  std::vector<uint32_t> chosen(scores.size(), kNoLabel);
  for (const auto& [lead, document, label] : candidates) {
    double& quota = quotas[Guesser::LengthOf(texts[document])][label];
    if (chosen[document] != kNoLabel || quota < 1) continue;
    chosen[document] = label;
    --quota;
  }
  return chosen;
}

}  // namespace

Guesser::Guesser(std::span<const Sample> lessons,
                 std::span<const Sample> unlabelled, size_t labels,
                 const Tuning& tuning, double alpha)
    : lessons_(lessons),
      unlabelled_(unlabelled),
      labels_(static_cast<uint32_t>(labels)),
      tuning_(tuning),
      alpha_(alpha),
      unique_(size()),
      counted_as_(size()),
      width_((labels / kLanes + 1) * kLanes),
      counts_(labels + 1),
      present_(labels + 2),
      weights_(width_),
      own_weights_(labels + 1) {
  ListDocuments();
}

const SparseVector& Guesser::VectorOf(size_t document) const {
  return (document < lessons_.size() ? lessons_[document]
                                     : unlabelled_[document - lessons_.size()])
      .features.vector;
}

void Guesser::ListDocuments() {
  size_t total = 0;
  for (size_t i = 0; i < size(); ++i) total += VectorOf(i).keys.size();
  std::vector<uint64_t> items;
  items.reserve(total);
  for (uint32_t i = 0; i < size(); ++i) {
    const SparseVector& vector = VectorOf(i);
    const auto item = [&](size_t place, uint32_t count) {
      return uint64_t{vector.keys[place]} << 32 |
             std::bit_cast<uint32_t>(Posting{count, i});
    };
    const size_t first = items.size();
    for (size_t k = 0; k < vector.keys.size(); ++k) items.push_back(item(k, 1));
    for (const Repeat repeat : vector.repeats) {
      items[first + repeat.place] = item(repeat.place, repeat.count);
    }
  }
  SortByKey(&items);
  postings_.reserve(total);
  for (size_t i = 0, first = 0; i < items.size(); ++i) {
    postings_.push_back(
        std::bit_cast<Posting>(static_cast<uint32_t>(items[i])));
    if (i + 1 < items.size() && (items[i] ^ items[i + 1]) >> 32 == 0) continue;
    if (i == first) {
      ++unique_[postings_.back().document];
      postings_.pop_back();
    } else {
      ends_.push_back(static_cast<uint32_t>(postings_.size()));
    }
    first = i + 1;
  }
}

void Guesser::SetLabels(std::span<const uint32_t> guesses,
                        const std::vector<bool>& held_out) {
  for (size_t i = 0; i < lessons_.size(); ++i) {
    counted_as_[i] =
        !held_out.empty() && held_out[i] ? labels_ : lessons_[i].labels[0];
  }
  for (size_t i = 0; i < guesses.size(); ++i) {
    counted_as_[lessons_.size() + i] = std::min(guesses[i], labels_);
  }
}

// Adds a feature's weights to the sums of those of its documents that come
// before `last`. Returns whether any document that is counted has it.
inline bool Guesser::AddFeature(std::span<const Posting> postings, size_t last,
                                const Formula& formula) {
  uint32_t* const counts = counts_.data();
  size_t size = 0;
  counts[labels_] = 1;  // So that it is never listed as present.
  for (const Posting posting : postings) {
    const uint32_t label = counted_as_[posting.document];
    present_[size] = label;
    size += counts[label]++ == 0 ? 1 : 0;
  }
  if (size == 0) return false;
  const std::span present(present_.data(), size);
  const auto total =
      static_cast<uint32_t>(postings.size() + 1 - counts[labels_]);
  // Lessons must score just as in a replay, which does not count their own use
  // of a feature. For the other texts, that is too small a matter.
  const uint32_t own = last == lessons_.size() ? 1 : 0;
  const float g = formula.BayesShare(formula.Rarity(total - own));
  float* const weights = weights_.data();
  weights[labels_] = g;
  for (const uint32_t c : present) {
    weights[c] = g * formula.Evidence(counts[c]);
    own_weights_[c] = weights[c] - g * formula.Evidence(counts[c] - 1);
  }
  const bool dense = width_ <= kLanes * (size + 1);
  for (const Posting posting : postings) {
    if (posting.document >= last) break;
    const uint32_t label = counted_as_[posting.document];
    if (total == 1 && label != labels_) continue;
    const float term = formula.TermWeight(posting.count);
    float* const sums = &sums_[posting.document * width_];
    if (dense) {
      for (size_t c = 0; c < width_; c += kLanes) {
        Floats sum;
        Floats weight;
        std::memcpy(&sum, sums + c, sizeof(sum));
        std::memcpy(&weight, weights + c, sizeof(weight));
        sum += term * weight;
        std::memcpy(sums + c, &sum, sizeof(sum));
      }
    } else {
      for (const uint32_t c : present) sums[c] += term * weights[c];
      sums[labels_] += term * g;
    }
    sums[label] -= term * own_weights_[label];
  }
  for (const uint32_t c : present) {
    counts[c] = 0;
    weights[c] = 0;
  }
  return true;
}

// Scores the documents from `first` to `last`, each without its own counts.
ScoreTable Guesser::Score(size_t first, size_t last) {
  Totals totals = {.sizes = std::vector<Totals::BySection>(labels_)};
  size_t counted_end = 0;
  for (size_t i = 0; i < size(); ++i) {
    if (counted_as_[i] == labels_) continue;
    counted_end = i + 1;
    ++totals.lessons;
    totals.vocabulary[kBody] += unique_[i];
    totals.sizes[counted_as_[i]][kBody] += VectorOf(i).keys.size();
  }
  // The weights do not depend on the vocabulary, which is counted on the way.
  const Formula weighing(tuning_, alpha_, totals);
  sums_.assign(last * width_, 0);
  uint32_t start = 0;
  for (const uint32_t end : ends_) {
    const std::span postings(&postings_[start], end - start);
    start = end;
    if (postings[0].document >= counted_end) continue;
    if (postings[0].document >= last || AddFeature(postings, last, weighing)) {
      ++totals.vocabulary[kBody];
    }
  }

  const Formula formula(tuning_, alpha_, totals);
  std::vector<double> log_sizes;
  for (const Totals::BySection& size : totals.sizes) {
    log_sizes.push_back(formula.LogSize(kBody, size[kBody]));
  }
  ScoreTable scores(last - first, labels_);
  for (size_t i = first; i < last; ++i) {
    const float* const sums = &sums_[i * width_];
    const double scale =
        formula.Scale(kBody, VectorOf(i).keys.size()) / Weights::kOneTerm;
    const std::span<double> values = scores[i - first];
    for (size_t c = 0; c < labels_; ++c) {
      values[c] = scale * (sums[c] - sums[labels_] * log_sizes[c]);
    }
  }
  return scores;
}

std::vector<uint32_t> Guesser::Guess(const ByLength& shares,
                                     const ScoreTable& advice,
                                     const std::vector<bool>& held_out) {
  std::vector<uint32_t> guesses(unlabelled_.size(), kNoLabel);
  std::array<double, 2> texts{};
  for (const Sample& text : unlabelled_) ++texts[LengthOf(text)];
  for (const double round : tuning_.assistance.rounds) {
    SetLabels(guesses, held_out);
    // Before there are guesses, the advice has all that the counts would tell.
    ScoreTable scores = round == tuning_.assistance.rounds[0]
                            ? ScoreTable(advice.size(), labels_)
                            : Score(lessons_.size(), size());
    for (size_t i = 0; i < scores.size(); ++i) {
      std::ranges::transform(scores[i], advice[i], scores[i].begin(),
                             std::plus());
    }
    ByLength quotas = shares;
    for (size_t length = 0; length < texts.size(); ++length) {
      for (double& quota : quotas[length]) quota *= round * texts[length];
    }
    guesses = Choose(unlabelled_, scores, std::move(quotas));
  }
  return guesses;
}

ScoreTable Guesser::ScoreLessons(std::span<const uint32_t> guesses) {
  SetLabels(guesses, {});
  return Score(0, lessons_.size());
}

}  // namespace tamis
