#include "model/personal_layers.h"

#include <algorithm>
#include <mutex>

#include "util/hash.h"

namespace tamis {

template <typename Visit>
void PersonalLayers::ForEachTerm(const Features& features, Visit visit) const {
  const auto table = tables_.find(features.user);
  if (table == tables_.end()) return;
  const SparseVector& vector = features.vector;
  const auto handles = shared_.HandlesOf(features);
  const auto terms = shared_.formula().TermWeights(vector);
  const auto rows = table->second.Find(vector.keys);
  for (size_t i = 0; i < rows.size(); ++i) {
    const int section = i < vector.body_size ? kBody : kHeaders;
    const double rarity =
        handles[i] == 0
            ? 1
            : static_cast<double>(shared_.weights().Rarity(handles[i])) /
                  Weights::kMaxRarity;
    // Weights do not say how many lessons have a feature, but the eighth power
    // of its rarity is close to one over that.
    const double fourth = rarity * rarity * rarity * rarity;
    const double reach = fourth * fourth * terms[i] / Weights::kOneTerm /
                         std::max(CountTable::Total(rows[i]), 1U);
    const double scale =
        shared_.formula().Scale(section, vector.Part(section, terms).size());
    visit(Term{i, section, rows[i], rarity, reach, reach * scale / Step::kOne});
  }
}

void PersonalLayers::Change(const Sample& sample, CountTable::Change change) {
  CountTable& table = tables_[std::string(sample.features.user)];
  last_changed_ = &table;
  const SparseVector& vector = sample.features.vector;
  bytes_ -= table.MemoryBytes();
  const uint64_t before = table.index().size() == 0 ? 0 : table.bytes();
  for (change.section = 0; change.section < kSections; ++change.section) {
    table.Add(vector.Part(change.section, vector.keys), change);
  }
  bytes_ += table.MemoryBytes();
  // Small tables are on the heap, which keeps the blocks that they outgrow.
  allocated_ += 2 * (table.bytes() - before);
}

void PersonalLayers::Learn(const Sample& sample) {
  Change(sample, {.label = sample.label, .sign = 1});
  Scores scores;
  shared_.Score(sample.features, &scores);
  Score(sample.features, &scores);
  CorrectedLearner::Reach reach{};
  ForEachTerm(sample.features,
              [&](const Term& term) { reach[term.section] += term.reach; });
  if (!shared_.TakeSteps(sample, scores, reach)) return;
  Change(sample, {.label = sample.label,
                  .sign = 1,
                  .trace = sample.trace,
                  .counted = false});
}

void PersonalLayers::Apply(const Sample& sample, int sign) {
  Change(sample, {.label = sample.label, .sign = sign, .trace = sample.trace});
}

void PersonalLayers::MakeRoom(RwLock* readers) {
  if (last_changed_ == nullptr) return;
  const uint64_t before = last_changed_->bytes();
  last_changed_->MakeRoom(readers);
  const std::scoped_lock lock(*readers);
  allocated_ += last_changed_->bytes() - before;
}

void PersonalLayers::Score(const Features& features, Scores* scores) const {
  double rarity = 0;
  double resembling = 0;
  ForEachTerm(features, [&](const Term& term) {
    rarity += term.rarity;
    for (const CountTable::Entry& entry : term.row) {
      const double value = term.weight * entry.steps;
      scores->values[entry.label] += value;
      if (term.section == kHeaders) scores->header_values[entry.label] += value;
      if (entry.count == 0) continue;
      ++scores->familiar;
      if (entry.label == shared_.flagged_label()) resembling += term.rarity;
    }
  });
  if (resembling == 0) return;
  scores->resemblance = std::max(scores->resemblance, resembling / rarity);
}

void PersonalLayers::Explain(const Question& question,
                             Explanation* explanation) const {
  ForEachTerm(question.features, [&](const Term& term) {
    if (question.headers_only && term.section == kBody) return;
    double steps = 0;
    for (const CountTable::Entry& entry : term.row) {
      if (entry.label == question.label) steps += entry.steps;
      if (entry.label == question.rival) steps -= entry.steps;
    }
    if (steps == 0) return;
    explanation->contributions.push_back(
        {question.names[term.place], term.weight * steps});
  });
}

uint64_t PersonalLayers::Digest(std::span<const uint64_t> label_hashes) const {
  uint64_t sum = 0;
  for (const auto& [user, table] : tables_) {
    sum += table.Digest(label_hashes) * (Hash(user) | 1);
  }
  return sum;
}

void PersonalLayers::Save(Encoder* out) const {
  out->Put(uint64_t{tables_.size()});
  for (const auto& [user, table] : tables_) {
    out->PutString(user);
    table.Save(out);
  }
}

void PersonalLayers::Load(Decoder* in) {
  for (auto left = in->Count(); in->More(&left);) {
    CountTable& table = tables_[std::string(in->GetString())];
    table.Load(in);
    bytes_ += table.MemoryBytes();
    allocated_ += table.bytes();
  }
}

}  // namespace tamis
