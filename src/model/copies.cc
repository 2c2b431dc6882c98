#include "model/copies.h"

#include <algorithm>
#include <utility>

#include "util/hash.h"

namespace tamis {

uint64_t Fingerprint(const Features& features) {
  return Hash(BytesOf(features.vector.keys));
}

void Copies::Layers::Add(uint64_t key, const Tally& tally) {
  bool found = false;
  delta.ForEach(key, [&](size_t place, const Tally& known) {
    found = known.label == tally.label;
    if (found) delta.At(place).amount += tally.amount;
    return !found;
  });
  if (!found) delta.Add(key, tally);
}

uint64_t Copies::Layers::Find(uint64_t key, std::vector<Tally>* tallies) const {
  uint64_t total = 0;
  tallies->clear();
  for (const Chains<Tally>* layer : {&base, &delta}) {
    layer->ForEach(key, [&](size_t /*place*/, const Tally& tally) {
      const auto same = std::ranges::find(*tallies, tally.label, &Tally::label);
      if (tally.label == kNoLabel) {
        total += tally.amount;
      } else if (same == tallies->end()) {
        tallies->push_back(tally);
      } else {
        same->amount += tally.amount;
      }
      return true;
    });
  }
  std::erase_if(*tallies, [](const Tally& one) { return one.amount == 0; });
  return total;
}

bool Copies::Count(const Sample& sample, int sign) {
  const uint64_t fingerprint = Fingerprint(sample.features);
  const auto change = static_cast<uint64_t>(sign);
  weights_.Add(fingerprint, {kNoLabel, change * sample.weight});
  for (const uint32_t c : sample.labels) {
    weights_.Add(fingerprint, {c, change * sample.weight});
  }
  if (!sample.trace->fitted()) return true;
  const uint64_t key = Hash(sample.label_names, fingerprint);
  fitted_.Add(key, {kNoLabel, change});
  std::vector<Tally> none;
  return fitted_.Find(key, &none) == (sign > 0 ? 1 : 0);
}

void Copies::FinishFit() {
  for (Layers* layers : {&weights_, &fitted_}) {
    layers->base = std::exchange(layers->delta, {});
  }
}

Copies::Standing Copies::StandingOf(const Sample& sample) const {
  std::vector<Tally> tallies;
  if (weights_.Find(Fingerprint(sample.features), &tallies) == 0) {
    return Standing::kFirst;
  }
  uint64_t own = UINT64_MAX;
  for (const uint32_t c : sample.labels) {
    const auto tally = std::ranges::find(tallies, c, &Tally::label);
    own = std::min(own, tally == tallies.end() ? 0 : tally->amount);
  }
  const uint64_t most = std::ranges::max(tallies, {}, &Tally::amount).amount;
  return own + sample.weight >= most ? Standing::kMajority
                                     : Standing::kMinority;
}

void Copies::Score(const Features& features, Scores* scores) const {
  if (doubt_ == 0 || weights_.base.size() + weights_.delta.size() == 0) return;
  thread_local std::vector<Tally> tallies;
  const uint64_t total = weights_.Find(Fingerprint(features), &tallies);
  if (total == 0) return;
  const uint64_t least = std::ranges::min(tallies, {}, &Tally::amount).amount;
  if (least == total && total <= typical_weight_) return;
  // Counted in typical lessons, so that a corpus which is learned twice over is
  // no surer than before.
  const double all =
      InLessons(total) + doubt_ * InLessons(std::min(least, typical_weight_));
  scores->copies_share = InLessons(total) / all;
  for (const Tally& tally : tallies) {
    scores->copies.emplace_back(tally.label, InLessons(tally.amount) / all);
  }
}

void Copies::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kBase) out->Put(typical_weight_);
  if (part == Part::kBase) weights_.base.Save(out);
  if (part == Part::kDelta) weights_.delta.Save(out);
  if (part == Part::kBaseCounts) fitted_.base.Save(out);
  if (part == Part::kDeltaCounts) fitted_.delta.Save(out);
}

void Copies::Load(Part part, Decoder* in) {
  if (part == Part::kFit || part == Part::kBase) {
    typical_weight_ = in->Get<uint64_t>();
  }
  if (part == Part::kBase) weights_.base.Load(in);
  if (part == Part::kDelta) weights_.delta.Load(in);
  if (part == Part::kBaseCounts) fitted_.base.Load(in);
  if (part == Part::kDeltaCounts) fitted_.delta.Load(in);
}

uint64_t Copies::Digest(std::span<const uint64_t> label_hashes) const {
  uint64_t sum = 0;
  for (const Chains<Tally>* layer : {&weights_.base, &weights_.delta}) {
    for (size_t i = 0; i < layer->size(); ++i) {
      const auto [label, amount] = layer->At(i);
      if (label == kNoLabel) continue;
      sum += amount * Mix(layer->KeyAt(i), label_hashes[label]);
    }
  }
  return sum;
}

// What each lesson is allowed in the budget has room for these.
TableSize Copies::Size() const {
  return {0, weights_.delta.bytes() + fitted_.delta.bytes()};
}

std::vector<KeyIndex*> Copies::GrowingIndexes() {
  return {weights_.delta.index(), fitted_.delta.index()};
}

}  // namespace tamis
