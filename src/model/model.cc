#include "model/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "model/corrected.h"
#include "model/personal_layers.h"
#include "model/probes.h"
#include "model/table.h"
#include "model/textbook.h"
#include "util/hash.h"
#include "util/strings.h"

namespace tamis {
namespace {

// A replay is due when one lesson in this many has changed, and a change of one
// in kBulkPeriod at once gets a replay of its own.
constexpr uint64_t kReplayPeriod = 8;
constexpr uint64_t kBulkPeriod = 32;
constexpr uint64_t kMinChanges = 4;

constexpr size_t kMinHeldOut = 200;
constexpr double kOneSidedShare = 0.95;
constexpr double kLowFlaggedShare = 0.5;

bool IsShared(const Sample& sample) { return sample.features.user.empty(); }

// An order by hash mixes the labels, and depends on nothing but the set.
// Personal lessons go last, since they correct the shared model.
std::vector<Sample> Shuffled(const std::vector<Sample>& samples) {
  std::vector<std::pair<uint64_t, size_t>> order;
  order.reserve(samples.size());
  for (const Sample& sample : samples) {
    const uint64_t last = IsShared(sample) ? 0 : uint64_t{1} << 63;
    order.emplace_back(Hash(sample.label_name, sample.content) >> 1 | last,
                       order.size());
  }
  std::ranges::sort(order);
  std::vector<Sample> shuffled;
  shuffled.reserve(samples.size());
  for (const auto& [rank, i] : order) shuffled.push_back(samples[i]);
  return shuffled;
}

// Adds up the contributions of each name, and puts the strongest first and the
// groups last.
void Tidy(std::vector<Explanation::Contribution>* contributions) {
  std::ranges::stable_sort(*contributions, {},
                           &Explanation::Contribution::feature);
  std::vector<Explanation::Contribution> merged;
  for (Explanation::Contribution& next : *contributions) {
    if (!merged.empty() && merged.back().feature == next.feature) {
      merged.back().weight += next.weight;
    } else {
      merged.push_back(std::move(next));
    }
  }
  std::ranges::stable_sort(merged, {}, [](const auto& item) {
    return std::pair(item.group, -std::abs(item.weight));
  });
  *contributions = std::move(merged);
}

}  // namespace

Model::Model(const ModelOptions& options)
    : policy_(FlagPolicyOf(options)),
      uses_probes_(options.profile != Profile::kMail),
      early_share_(
          options.kind == Kind::kCorrected ? TuningOf(options).early_share : 0),
      disputed_lead_(ExpectedCurve(options.kind).LeadFor(kSureProbability)) {
  if (options.kind != Kind::kCorrected) {
    learner_ = options.kind == Kind::kTable ? NewTableLearner(options)
                                            : NewTextbookLearner(options);
    return;
  }
  auto shared = std::make_unique<CorrectedLearner>(options);
  if (options.per_user) {
    personal_ = std::make_unique<PersonalLayers>(shared.get());
  }
  learner_ = std::move(shared);
}

Model::~Model() = default;

uint32_t Model::AddLabel(std::string_view name) {
  const auto [place, added] =
      numbers_.try_emplace(ToAbsl(name), static_cast<uint32_t>(labels_.size()));
  if (added) {
    labels_.emplace_back(name);
    learner_->AddLabel(name == policy_.flagged);
    by_name_.insert(
        std::partition_point(by_name_.begin(), by_name_.end(),
                             [&](uint32_t c) { return labels_[c] < name; }),
        place->second);
    fitted_.push_back(0);
    still_fitted_.push_back(0);
    held_out_.by_label.emplace_back();
  }
  return place->second;
}

double Model::Fit(std::vector<Sample> samples, uint64_t max_memory,
                  const std::stop_token& stop) {
  std::set<std::string_view> names;
  for (const Sample& sample : samples) {
    if (IsShared(sample)) names.insert(sample.label_name);
  }
  for (const std::string_view name : names) AddLabel(name);
  for (Sample& sample : samples) {
    if (IsShared(sample)) sample.label = AddLabel(sample.label_name);
  }
  samples = Shuffled(samples);
  const std::span shared(samples.begin(),
                         std::ranges::partition_point(samples, IsShared));
  // Where only the probes will be trusted, they are to meet the best model.
  const auto is_probe = [](const Sample& one) { return IsProbe(one.content); };
  const auto probes =
      static_cast<uint64_t>(std::ranges::count_if(shared, is_probe));
  if (uses_probes_ && OthersWereChosen(probes, shared.size())) {
    std::stable_partition(shared.begin(), shared.end(), std::not_fn(is_probe));
  }
  const auto early = static_cast<size_t>(
      early_share_ * static_cast<double>(shared.size() -
                                         std::min(shared.size(), kMinHeldOut)));
  for (size_t i = 0; i < shared.size(); ++i) {
    *shared[i].trace = {.stage = i < early ? Trace::Stage::kFittedEarly
                                           : Trace::Stage::kFitted};
  }

  const size_t count = learner_->Fit(
      shared, {max_memory, stop, [this](const Sample& sample, Scores* scores) {
                 NoteLeads(sample, scores);
               }});
  if (count < shared.size()) {
    return static_cast<double>(count) / static_cast<double>(shared.size());
  }
  if (shared_bytes() > max_memory) {
    return static_cast<double>(max_memory) /
           static_cast<double>(shared_bytes());
  }
  for (const Sample& sample : shared) Count(sample, 1);
  fitted_ = still_fitted_;
  for (const Sample& sample : std::span(samples).subspan(shared.size())) {
    *sample.trace = {};
    Add(sample);
  }
  return 1;
}

void Model::SaveLabels(Encoder* out) const {
  out->Put(uint64_t{labels_.size()});
  for (size_t c = 0; c < labels_.size(); ++c) {
    out->PutString(labels_[c]);
    out->Put(fitted_[c]);
  }
}

bool Model::LoadLabels(Decoder* in) {
  auto left = in->Count();
  if (left > kMaxLabelNumbers) return false;
  while (in->More(&left)) {
    const uint32_t label = AddLabel(in->GetString());
    fitted_[label] = in->Get<uint64_t>();
  }
  return in->ok();
}

void Model::SaveFit(Encoder* out) const {
  SaveLabels(out);
  learner_->SaveFit(out);
}

bool Model::Restore(std::vector<Sample> samples, Decoder* fit) {
  if (!LoadLabels(fit)) return false;
  for (Sample& sample : samples) {
    if (!Accepts(*sample.trace)) return false;
    sample.label = AddLabel(sample.label_name);
  }
  const auto later = std::stable_partition(
      samples.begin(), samples.end(),
      [](const auto& s) { return s.trace->fitted() && IsShared(s); });
  const std::span fitted(samples.begin(), later);
  if (!learner_->Restore(fitted, fit)) return false;
  for (const Sample& sample : fitted) Count(sample, 1);
  for (const Sample& sample : std::span(later, samples.end())) Add(sample);
  return fit->ok();
}

bool Model::Accepts(const Trace& trace) const {
  return std::min({trace.lead, trace.discounted_lead, trace.header_lead}) >=
             -LeadHistogram::kBins &&
         trace.stage <= Trace::Stage::kLive &&
         std::ranges::all_of(trace.steps, [this](const Step& step) {
           return step.amount == 0 ||
                  (step.rival < labels_.size() && step.section < kSections);
         });
}

void Model::Add(Sample sample) {
  sample.label = AddLabel(sample.label_name);
  if (sample.trace->stage != Trace::Stage::kUnlearned) return Apply(sample, 1);
  *sample.trace = {.stage = Trace::Stage::kLive};
  Scores scores;
  learner_->Prepare();
  learner_->Score(sample.features, &scores);
  NoteLeads(sample, &scores);
  if (!IsShared(sample)) {
    if (personal_ != nullptr) personal_->Learn(sample);
    return;
  }
  learner_->Learn(sample);
  Count(sample, 1);
}

void Model::Subtract(Sample sample) {
  sample.label = AddLabel(sample.label_name);
  Apply(sample, -1);
}

void Model::Apply(const Sample& sample, int sign) {
  if (IsShared(sample)) {
    learner_->Apply(sample, sign);
    Count(sample, sign);
  } else if (personal_ != nullptr) {
    personal_->Apply(sample, sign);
  }
}

void Model::MakeRoom(RwLock* readers) {
  learner_->MakeRoom(readers);
  if (personal_ != nullptr) personal_->MakeRoom(readers);
}

// Keeps the statistics of the shared lessons.
void Model::Count(const Sample& sample, int sign) {
  const Trace& trace = *sample.trace;
  if (trace.fitted()) {
    still_fitted_[sample.label] += static_cast<uint64_t>(sign);
  }
  const bool probe = IsProbe(sample.content);
  if (probe) probes_ += static_cast<uint64_t>(sign);
  if (trace.stage == Trace::Stage::kFittedEarly) return;
  if (probe) held_out_.probes.Add(trace.lead, sign);
  held_out_.all.Add(trace.lead, sign);
  held_out_.by_label[sample.label].Add(trace.lead, sign);
  held_out_.discounted.Add(trace.discounted_lead, sign);
  held_out_.headers.Add(trace.header_lead, sign);
}

// Puts into a lesson's trace how it scores in a model that lacks it.
void Model::NoteLeads(const Sample& sample, Scores* held_out) const {
  const std::vector<uint64_t>& lessons = learner_->lessons();
  if (lessons[sample.label] == 0) return;
  AddPriors(held_out);
  thread_local std::vector<double> active;
  size_t own = 0;
  const auto rank = [&](const std::vector<double>& values) {
    active.clear();
    for (const uint32_t c : by_name_) {
      if (c == sample.label) own = active.size();
      if (lessons[c] > 0) active.push_back(values[c]);
    }
    return Leaders::Of(active);
  };
  const Leaders leaders = rank(held_out->values);
  if (active.size() < 2) return;
  Trace& trace = *sample.trace;
  trace.lead =
      LeadHistogram::Bin(leaders.first == own ? leaders.lead : -leaders.lead);
  if (labels_[sample.label] != policy_.flagged) return;
  trace.discounted_lead = LeadHistogram::Bin(
      Discounted(leaders.LeadOf(own, active), held_out->resemblance,
                 policy_.full_resemblance));
  if (held_out->header_values.empty()) return;
  const Leaders by_headers = rank(held_out->header_values);
  trace.header_lead = LeadHistogram::Bin(by_headers.LeadOf(own, active));
}

bool Model::Disputes(const Trace& trace) const {
  return -LeadHistogram::LeadOf(trace.lead) >= disputed_lead_;
}

bool Model::NeedsReplay() const {
  const std::vector<uint64_t>& lessons = learner_->lessons();
  if (lessons.empty()) return false;
  const auto changes_of = [&](size_t c) {
    return fitted_[c] + lessons[c] - 2 * still_fitted_[c];
  };
  uint64_t changes = 0;
  for (size_t c = 0; c < lessons.size(); ++c) changes += changes_of(c);
  const uint64_t size = std::reduce(lessons.begin(), lessons.end());
  const auto is_enough = [](uint64_t changed, uint64_t all) {
    return changed >= std::max(kMinChanges, all / kReplayPeriod);
  };
  // One large label must not hold back the fitting of all the others.
  const auto largest =
      static_cast<size_t>(std::ranges::max_element(lessons) - lessons.begin());
  return labels_.size() > 2 * kMaxLabels || is_enough(changes, size) ||
         is_enough(changes - changes_of(largest), size - lessons[largest]);
}

bool Model::IsBulk(uint64_t changed, uint64_t others) {
  return changed > 1 && changed >= others / kBulkPeriod;
}

std::vector<LabelState> Model::ActiveLabels() const {
  std::vector<LabelState> active;
  for (const uint32_t c : by_name_) {
    const uint64_t lessons = learner_->lessons()[c];
    if (lessons > 0) active.push_back({labels_[c], c, lessons});
  }
  return active;
}

std::string_view Model::OneSidedLabel(
    std::span<const LabelHistory> history) const {
  const std::vector<LabelState> active = ActiveLabels();
  for (const LabelHistory& label : history) {
    if (static_cast<double>(label.recent) <
            kOneSidedShare * LabelHistory::kRecentLessons ||
        active.size() < 2) {
      continue;
    }
    // A label that came last and is no larger than the others was just sorted.
    const uint64_t own = learner_->lessons()[numbers_.at(ToAbsl(label.name))];
    const auto is_outgrown = [&](const LabelState& other) {
      return other.name == label.name || 4 * own >= 5 * other.lessons;
    };
    if (label.resumed || std::ranges::all_of(active, is_outgrown)) {
      return label.name;
    }
  }
  return {};
}

void Model::Prepare(const ModelOptions& options,
                    std::span<const LabelHistory> history) {
  learner_->Prepare();
  const std::vector<uint64_t>& lessons = learner_->lessons();
  held_out_.only_probes =
      uses_probes_ &&
      OthersWereChosen(probes_, std::reduce(lessons.begin(), lessons.end()));
  one_sided_ = OneSidedLabel(history);
  rules_ = MakeRules(ActiveLabels(), held_out_, one_sided_, options, policy_);
}

void Model::AddPriors(Scores* scores) const {
  if (!learner_->uses_priors()) return;
  for (size_t c = 0; c < labels_.size(); ++c) {
    const auto lessons = static_cast<double>(learner_->lessons()[c]);
    if (lessons > 0) scores->values[c] += std::log(lessons);
  }
}

void Model::Score(const Features& features, Scores* scores) const {
  // Only some kinds set these.
  scores->header_values.clear();
  scores->resemblance = 1;
  scores->warnings.clear();
  learner_->Score(features, scores);
  AddPriors(scores);
  if (personal_ != nullptr) personal_->Score(features, scores);
}

Grounds Model::Decide(const Features& features, Result* result) const {
  thread_local Scores scores;
  Score(features, &scores);
  const Grounds grounds = Judge(rules_, scores, result);
  const size_t size = features.vector.keys.size();
  result->unfamiliar =
      static_cast<double>(size - std::min(size, scores.familiar)) /
      static_cast<double>(std::max<size_t>(size, 1));
  return grounds;
}

Explanation Model::Explain(const Features& features,
                           std::span<const std::string> names) const {
  Explanation explanation;
  const auto [leaders, headers_only] = Decide(features, &explanation.result);
  explanation.prior = explanation.result.score;
  const std::vector<uint32_t>& numbers = rules_.numbers;
  if (numbers.size() < 2) return explanation;
  const Question question = {
      features, names,       numbers[leaders.first], numbers[leaders.second],
      numbers,  headers_only};
  explanation.rival = labels_[question.rival];
  learner_->Explain(question, &explanation);
  if (personal_ != nullptr) personal_->Explain(question, &explanation);
  if (!explanation.columns.empty()) explanation.priors = rules_.priors;
  Tidy(&explanation.contributions);

  Scores blank;  // What an empty document scores.
  Score({}, &blank);
  explanation.prior =
      blank.values[question.label] + rules_.shifts[leaders.first] -
      blank.values[question.rival] - rules_.shifts[leaders.second];
  return explanation;
}

void Model::Describe(ModelInfo* info) const {
  learner_->Describe(info);
  for (const LabelState& label : ActiveLabels()) {
    info->lessons[std::string(label.name)] = label.lessons;
  }
  info->not_ready = rules_.not_ready;
  info->one_sided = one_sided_;
  if (!one_sided_.empty()) {
    info->warnings.push_back(
        "feedback is one-sided: nearly all recent lessons are " + one_sided_);
  }
  if (!rules_.flag || !rules_.not_ready.empty()) return;
  info->flagging = DescribeFlag(rules_, held_out_);
  if (info->flagging->expected_share < kLowFlaggedShare) {
    info->warnings.push_back(fmt::format(
        "only {:.0f}% of {} is expected to be flagged: lessons are too few, "
        "some are wrong, or the threshold is too strict",
        100 * info->flagging->expected_share, policy_.flagged));
  }
}

uint64_t Model::personal_bytes() const {
  return personal_ == nullptr ? 0 : personal_->MemoryBytes();
}

uint64_t Model::allocated_bytes() const {
  return learner_->AllocatedBytes() +
         (personal_ == nullptr ? 0 : personal_->AllocatedBytes());
}

uint64_t Model::Digest() const {
  std::vector<uint64_t> hashes;
  uint64_t sum = 0;
  for (size_t c = 0; c < labels_.size(); ++c) {
    hashes.push_back(Hash(labels_[c]));
    sum += hashes.back() * learner_->lessons()[c];
  }
  if (personal_ != nullptr) sum += personal_->Digest(hashes);
  return Hash(BytesOf(sum + learner_->Digest(hashes)));
}

void Model::Save(const Parts<Encoder>& out) const {
  SaveLabels(out.changing);
  out.changing->PutArray<uint64_t>(still_fitted_);
  out.changing->PutArray<LeadHistogram>(held_out_.by_label);
  out.changing->Put(std::array{held_out_.all, held_out_.discounted,
                               held_out_.headers, held_out_.probes});
  out.changing->Put(probes_);
  learner_->Save(out);
  if (personal_ != nullptr) personal_->Save(out.changing);
}

void Model::Load(const Parts<Decoder>& in) {
  LoadLabels(in.changing);
  still_fitted_ = in.changing->GetVector<uint64_t>();
  held_out_.by_label = in.changing->GetVector<LeadHistogram>();
  for (LeadHistogram* histogram : {&held_out_.all, &held_out_.discounted,
                                   &held_out_.headers, &held_out_.probes}) {
    *histogram = in.changing->Get<LeadHistogram>();
  }
  probes_ = in.changing->Get<uint64_t>();
  learner_->Load(in);
  if (personal_ != nullptr) personal_->Load(in.changing);
}

}  // namespace tamis
