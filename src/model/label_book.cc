#include "model/label_book.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "util/strings.h"

namespace tamis {

std::vector<uint32_t> LabelBook::Active() const {
  std::vector<uint32_t> active = by_name_;
  std::erase_if(active,
                [this](uint32_t c) { return labels_[c].counts.lessons == 0; });
  return active;
}

uint32_t LabelBook::Find(std::string_view name) const {
  const auto found = numbers_.find(ToAbsl(name));
  return found == numbers_.end() ? kNoLabel : found->second[0];
}

uint32_t LabelBook::Add(std::string_view name) {
  if (const uint32_t known = Find(name); known != kNoLabel) return known;
  const auto number = static_cast<uint32_t>(labels_.size());
  labels_.push_back({std::string(name)});
  numbers_[ToAbsl(name)] = {number};
  by_name_.insert(
      std::partition_point(by_name_.begin(), by_name_.end(),
                           [&](uint32_t c) { return labels_[c].name < name; }),
      number);
  if (name == kSpam) spam_ = number;
  if (name == kHam) ham_ = number;
  return number;
}

std::span<const uint32_t> LabelBook::Numbers(std::string_view names) {
  if (const auto known = numbers_.find(ToAbsl(names));
      known != numbers_.end()) {
    return known->second;
  }
  std::vector<uint32_t> numbers;
  ForEachLabel(names,
               [&](std::string_view name) { numbers.push_back(Add(name)); });
  return numbers_.try_emplace(ToAbsl(names), std::move(numbers)).first->second;
}

void LabelBook::NumberAll(std::span<Sample> samples) {
  absl::flat_hash_set<std::string_view> lists;
  std::set<std::string_view> names;
  for (const Sample& sample : samples) {
    if (!lists.insert(sample.label_names).second) continue;
    ForEachLabel(sample.label_names,
                 [&](std::string_view name) { names.insert(name); });
  }
  for (const std::string_view name : names) Add(name);
  for (Sample& sample : samples) sample.labels = Numbers(sample.label_names);
}

void LabelBook::Count(const Sample& sample, int sign) {
  constexpr uint64_t kStarterWeight = kUnitWeight / 4096;
  const auto change = static_cast<uint64_t>(sign);
  const bool starter = sample.origin == Origin::kStarter;
  const uint64_t weight = change * (starter ? kStarterWeight : sample.weight);
  weight_ += weight;
  for (const uint32_t c : sample.labels) {
    Counts& counts = labels_[c].counts;
    counts.lessons += change;
    counts.weight += weight;
    if (starter) counts.starter += change;
    if (sample.trace->fitted()) counts.still_fitted += change;
  }
}

void LabelBook::FinishFit() {
  for (Label& label : labels_) label.counts.fitted = label.counts.lessons;
}

void LabelBook::Save(Part part, Encoder* out) const {
  if (part == Part::kDelta) out->Put(weight_);
  out->Put(uint64_t{labels_.size()});
  for (const Label& label : labels_) {
    out->PutString(label.name);
    part == Part::kDelta ? out->Put(label.counts)
                         : out->Put(label.counts.fitted);
  }
}

bool LabelBook::Load(Part part, Decoder* in) {
  if (part == Part::kDelta) weight_ = in->Get<uint64_t>();
  auto left = in->Count();
  if (left > kMaxLabelNumbers) return false;
  while (in->More(&left)) {
    const uint32_t number = Add(in->GetString());
    labels_[number].counts = part == Part::kDelta
                                 ? in->Get<Counts>()
                                 : Counts{.fitted = in->Get<uint64_t>()};
  }
  return in->ok();
}

void LabelBook::SetFormat2Counts(std::span<const uint64_t> lessons,
                                 std::span<const uint64_t> still_fitted) {
  for (size_t c = 0;
       c < std::min({labels_.size(), lessons.size(), still_fitted.size()});
       ++c) {
    labels_[c].counts = {lessons[c], lessons[c] * kUnitWeight,
                         labels_[c].counts.fitted, still_fitted[c]};
    weight_ += labels_[c].counts.weight;
  }
}

}  // namespace tamis
