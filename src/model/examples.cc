#include "model/examples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/copies.h"
#include "model/probes.h"
#include "util/buffer.h"
#include "util/hash.h"

namespace tamis {
namespace {

// However few the examples are, this many are calibrated on.
constexpr size_t kMinHeldOut = 200;

// The weights of fewer documents say nothing of their label as a whole.
constexpr size_t kFewestForEmphasis = 5;

void LeaveOut(const Sample& sample) {
  *sample.trace = Trace::At(Trace::Stage::kLeftOut);
}

// REQUIRES: there are weights.
uint64_t Median(std::span<uint64_t> weights) {
  const auto middle = weights.begin() + (std::ssize(weights) - 1) / 2;
  std::ranges::nth_element(weights, middle);
  return *middle;
}

using HashedPlace =
    std::pair<uint64_t, uint32_t>;  // A hash, and a lesson's place.

// Hashes are spread evenly, so dealing them out by their top bits leaves little
// to compare.
template <typename Less>
void SortByHash(std::vector<HashedPlace>* ranks, Less less) {
  const int shift = 63 - static_cast<int>(std::bit_width(ranks->size() / 2));
  std::vector<uint32_t> ends((UINT64_MAX >> shift) + 2);
  for (const HashedPlace& rank : *ranks) ++ends[(rank.first >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<HashedPlace> dealt(ranks->size());
  for (const HashedPlace& rank : *ranks)
    dealt[ends[rank.first >> shift]++] = rank;
  uint32_t first = 0;
  for (const uint32_t end : ends) {
    if (end > first + 1) std::sort(&dealt[first], dealt.data() + end, less);
    first = end;
  }
  ranks->swap(dealt);
}

}  // namespace

Examples::Examples(std::span<const Sample> lessons, const Tuning* tuning,
                   bool uses_probes)
    : lessons_(lessons) {
  Sort(/*by_document=*/tuning != nullptr);
  std::vector<uint64_t> weights;
  weights.reserve(groups_.size());
  for (const Group& group : groups_) weights.push_back(group.weight);
  if (!weights.empty()) typical_weight_ = Median(weights);
  if (tuning != nullptr) {
    FindEmphases();
    // A count cannot be a fraction, so of the documents that weigh very little,
    // only a matching share is counted.
    const double enough =
        std::min(1.0, InLessons(typical_weight_) * tuning->light_share);
    std::erase_if(groups_, [&](const Group& group) {
      const double draw = static_cast<double>(group.fingerprint % 4096) / 4096;
      if (InLessons(group.weight) > draw * enough) return false;
      for (uint32_t i = 0; i < group.size; ++i) {
        LeaveOut(lessons_[order_[group.first + i]]);
      }
      return true;
    });
  }
  Arrange(uses_probes);

  examples_.Reserve(groups_.size());
  const size_t real = weights.size();
  const auto early = static_cast<size_t>(
      (tuning == nullptr ? 0 : tuning->early_share) *
      static_cast<double>(real - std::min(real, kMinHeldOut)));
  for (const Group& group : groups_) {
    if (const auto later = &group - groups_.data() + 8;
        later < std::ssize(groups_)) {
      PrefetchBytes(lessons_.subspan(order_[groups_[later].first], 1));
    }
    if (tuning == nullptr) {
      *examples_.Append(lessons_[order_[group.first]]).trace = {};
    } else {
      AddExample(group, *tuning);
    }
    all().back().trace->set_stage(examples_.size() <= early
                                      ? Trace::Stage::kFittedOnly
                                      : Trace::Stage::kFitted);
  }
}

// Within a group, lessons with the same labels end up side by side.
void Examples::Sort(bool by_document) {
  std::vector<HashedPlace> ranks;
  ranks.reserve(lessons_.size());
  for (uint32_t i = 0; i < lessons_.size(); ++i) {
    const Sample& lesson = lessons_[i];
    if (by_document && i + 2 < lessons_.size()) {
      PrefetchBytes(lessons_[i + 2].features.vector.keys);
    }
    // Copies of a text end up side by side. Equal rows of a table are no
    // copies.
    const std::string_view salt =
        lesson.features.row.empty() ? "" : lesson.label_names;
    ranks.emplace_back(
        by_document ? Fingerprint(lesson.features) : Hash(salt, lesson.content),
        i);
  }
  const auto details = [this](uint32_t i) {
    const Sample& lesson = lessons_[i];
    return std::tuple(lesson.label_names, lesson.origin, lesson.contested,
                      lesson.content, lesson.weight);
  };
  SortByHash(&ranks, [&](const HashedPlace& a, const HashedPlace& b) {
    return a.first != b.first ? a.first < b.first
                              : details(a.second) < details(b.second);
  });
  order_.reserve(ranks.size());
  groups_.reserve(ranks.size());
  for (const auto& [rank, i] : ranks) {
    if (!by_document || groups_.empty() || groups_.back().fingerprint != rank) {
      groups_.push_back({static_cast<uint32_t>(order_.size()), 0, rank});
    }
    order_.push_back(i);
    ++groups_.back().size;
    groups_.back().weight += lessons_[i].weight;
  }
}

// A median is not moved by the few texts that are repeated very often.
void Examples::FindEmphases() {
  if (std::ranges::all_of(groups_, [this](const Group& group) {
        return group.weight == typical_weight_;
      })) {
    return;
  }
  std::vector<std::vector<uint64_t>> weights;
  for (const Group& group : groups_) {
    const Sample& lesson = lessons_[order_[group.first]];
    if (lesson.labels.size() != 1) continue;
    weights.resize(std::max<size_t>(weights.size(), lesson.labels[0] + 1));
    weights[lesson.labels[0]].push_back(group.weight);
  }
  for (std::vector<uint64_t>& own : weights) {
    emphases_.push_back(
        own.size() < kFewestForEmphasis
            ? 0
            : std::log(InLessons(Median(own)) / InLessons(typical_weight_)));
  }
}

// If only the probes will be calibrated on, they go after the other lessons, so
// that their held-out scores reflect the final model.
void Examples::Arrange(bool uses_probes) {
  const auto is_probe = [](const Sample& one) { return IsProbe(one.content); };
  only_probes_ =
      uses_probes && OthersWereChosen(std::ranges::count_if(lessons_, is_probe),
                                      lessons_.size());
  if (!only_probes_) return;
  std::ranges::stable_sort(groups_, {}, [&](const Group& group) {
    return is_probe(lessons_[order_[group.first]]);
  });
}

void Examples::AddExample(const Group& group, const Tuning& tuning) {
  const std::span members = std::span(order_).subspan(group.first, group.size);
  const bool repeated = group.size > 1 || group.weight > typical_weight_;
  // The first lesson with each set of labels, and the weight of them all.
  thread_local std::vector<std::pair<const Sample*, uint64_t>> votes;
  votes.clear();
  for (const uint32_t i : members) {
    const Sample& lesson = lessons_[i];
    *lesson.trace = Trace::At(Trace::Stage::kFittedOnly, repeated);
    if (votes.empty() ||
        votes.back().first->labels.data() != lesson.labels.data()) {
      votes.emplace_back(&lesson, 0);
    }
    votes.back().second += lesson.weight;
  }
  // A hash breaks ties, or they would all go to the first label of the
  // alphabet.
  std::ranges::sort(votes, std::greater(), [&](const auto& vote) {
    return std::pair(vote.second,
                     Hash(vote.first->label_names, group.fingerprint));
  });
  Sample& example = examples_.Append(*votes[0].first);
  example.weight = group.weight;
  uint64_t majority = votes[0].second;
  if (votes.size() > 1) {
    majority -= votes[1].second;
    std::vector<uint32_t>& labels = labels_.emplace_back();
    for (const auto& [lesson, weight] : votes) {
      labels.insert(labels.end(), lesson->labels.begin(), lesson->labels.end());
    }
    example.outvoted =
        static_cast<uint32_t>(labels.size() - example.labels.size());
    example.labels = labels;
  }
  example.strength = static_cast<float>(
      std::min(std::sqrt(InLessons(majority) / InLessons(typical_weight_)),
               tuning.max_strength));
  // The steps of a contested report would go to the features that it shares
  // with others, so two junked posts would turn the model against their list.
  if (example.contested) example.strength = 0;
}

std::span<const uint32_t> Examples::LessonsOf(size_t example) const {
  return std::span(order_).subspan(groups_[example].first,
                                   groups_[example].size);
}

void Examples::ShareTraces() const {
  for (size_t e = 0; e < examples_.size(); ++e) {
    if (groups_[e].size == 1) continue;
    for (const uint32_t i : LessonsOf(e)) {
      if (lessons_[i].label_names == examples_[e].label_names) {
        *lessons_[i].trace = *examples_[e].trace;
      }
    }
  }
}

}  // namespace tamis
