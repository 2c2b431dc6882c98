#include "model/personal_layers.h"

#include <algorithm>

#include "mail/user.h"
#include "model/footprint.h"
#include "util/hash.h"

namespace tamis {

PersonalLayers::PersonalLayers(const CorrectedLearner* shared,
                               const ModelOptions& options)
    : shared_(*shared),
      mail_users_(options.profile == Profile::kMail &&
                  !RecipeOf(options).earlier) {}

std::string PersonalLayers::NameOf(std::string_view user) const {
  return mail_users_ ? MailUser::Of(user).Name() : std::string(user);
}

const PersonalLayers::Layer* PersonalLayers::Find(std::string_view user) const {
  const auto with_lessons = [this](auto place) {
    return place != layers_.end() && place->second.table.growth() > 0
               ? &place->second
               : nullptr;
  };
  const Layer* const exact = with_lessons(layers_.find(NameOf(user)));
  if (exact != nullptr || !mail_users_) return exact;
  const MailUser name = MailUser::Of(user);
  if (!name.domain.empty()) return with_lessons(layers_.find(name.local));
  // A name without a domain must not stand for either of two people.
  const auto first = layers_.lower_bound(name.local + "@");
  const auto last = layers_.lower_bound(name.local + "A");
  return std::distance(first, last) == 1 ? with_lessons(first) : nullptr;
}

template <typename Visit>
void PersonalLayers::ForEachTerm(const Features& features, Visit visit) const {
  const Layer* const layer = Find(features.user);
  if (layer == nullptr) return;
  const SparseVector& vector = features.vector;
  const auto handles = shared_.HandlesOf(features);
  const auto terms = shared_.formula().TermWeights(vector);
  const auto rows = layer->table.Find(vector.keys);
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
  last_changed_ = &layers_[NameOf(sample.features.user)];
  const SparseVector& vector = sample.features.vector;
  for (change.section = 0; change.section < kSections; ++change.section) {
    last_changed_->table.Add(vector.Part(change.section, vector.keys), change);
  }
  Measure(last_changed_);
}

void PersonalLayers::Measure(Layer* layer) {
  const uint64_t rows = layer->table.MemoryBytes();
  const TableSize size = {rows == 0 ? 0 : kLayerSlack * rows + kLayerBytes,
                          kLayerSlack * layer->table.bytes() + kLayerBytes};
  size_.needed += size.needed - layer->size.needed;
  size_.allocated += size.allocated - layer->size.allocated;
  layer->size = size;
}

void PersonalLayers::Learn(const Sample& sample) {
  Change(sample, {.labels = sample.labels, .sign = 1});
  Scores scores;
  shared_.Score(sample.features, &scores);
  Score(sample.features, &scores);
  CorrectedLearner::Reach reach{};
  ForEachTerm(sample.features,
              [&](const Term& term) { reach[term.section] += term.reach; });
  if (!shared_.TakeLiveSteps(sample, &scores, reach)) return;
  Change(sample, {.labels = sample.labels,
                  .sign = 1,
                  .trace = sample.trace,
                  .counted = false});
}

void PersonalLayers::Apply(const Sample& sample, int sign) {
  Change(sample,
         {.labels = sample.labels, .sign = sign, .trace = sample.trace});
}

std::vector<KeyIndex*> PersonalLayers::GrowingIndexes() {
  if (last_changed_ == nullptr) return {};
  return {last_changed_->table.mutable_index()};
}

bool PersonalLayers::Score(const Features& features, Scores* scores) const {
  bool moved = false;
  double rarity = 0;
  double resembling = 0;
  ForEachTerm(features, [&](const Term& term) {
    rarity += term.rarity;
    for (const CountTable::Entry& entry : term.row) {
      const double value = term.weight * entry.steps;
      scores->values[entry.label] += value;
      moved = moved || entry.steps != 0;
      if (term.section == kHeaders) scores->header_values[entry.label] += value;
      if (entry.count == 0) continue;
      ++scores->familiar;
      if (entry.label == shared_.spam()) resembling += term.rarity;
    }
  });
  if (resembling > 0) {
    scores->resemblance = std::max(scores->resemblance, resembling / rarity);
  }
  return moved;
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
  for (const auto& [user, layer] : layers_) {
    sum += layer.table.Digest(label_hashes) * (Hash(user) | 1);
  }
  return sum;
}

void PersonalLayers::Save(Part part, Encoder* out) const {
  if (part != Part::kDelta) return;
  out->Put(uint64_t{layers_.size()});
  for (const auto& [user, layer] : layers_) {
    out->PutString(user);
    layer.table.Save(out);
  }
}

void PersonalLayers::Load(Part part, Decoder* in) {
  if (part != Part::kDelta && part != Part::kFormat2) return;
  for (auto left = in->Count(); in->More(&left);) {
    Layer& layer = layers_[std::string(in->GetString())];
    layer.table.Load(in);
    Measure(&layer);
  }
}

}  // namespace tamis
