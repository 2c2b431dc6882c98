#include "model/model.h"

#include <algorithm>
#include <cmath>

#include "model/assistant.h"
#include "model/backtest.h"
#include "model/corrected.h"
#include "model/examples.h"
#include "model/personal_layers.h"
#include "model/probes.h"
#include "model/table.h"
#include "model/textbook.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Strangers write mail, and could make theirs probes.
bool UsesProbes(const ModelOptions& options) {
  return options.profile != Profile::kMail;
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
    : options_(options),
      keeps_copies_(options.kind == Kind::kCorrected &&
                    !RecipeOf(options).earlier),
      disputed_lead_(ExpectedCurve(options.kind).LeadFor(kSureProbability)),
      full_resemblance_(FlagPolicyOf(options).full_resemblance),
      copies_(keeps_copies_ ? TuningOf(options).copies_doubt : 0) {
  if (options.kind == Kind::kCorrected) {
    auto corrected = std::make_unique<CorrectedLearner>(options, &labels_);
    corrected_ = corrected.get();
    if (options.per_user) {
      personal_ = std::make_unique<PersonalLayers>(corrected.get(), options);
    }
    learner_ = std::move(corrected);
  } else {
    learner_ = options.kind == Kind::kTable
                   ? NewTableLearner(options, &labels_)
                   : NewTextbookLearner(options, &labels_);
    counts_ = learner_->GrowingIndexes();
  }
  tables_ = {learner_.get(), &copies_, &reports_};
  if (personal_ != nullptr) tables_.push_back(personal_.get());
}

Model::~Model() = default;

void Model::Fit(std::span<Sample> samples, FitOptions options) {
  // They are sorted into shared, assisting and personal samples, and the
  // assisting ones into labelled and unlabelled.
  const auto first_personal =
      std::partition(samples.begin(), samples.end(),
                     [](const Sample& sample) { return !sample.personal(); });
  const auto first_assisting = std::partition(samples.begin(), first_personal,
                                              std::not_fn(Assistant::Takes));
  const auto first_unlabelled = std::partition(
      first_assisting, first_personal,
      [](const Sample& one) { return one.origin != Origin::kGuess; });
  const std::span shared(samples.begin(), first_assisting);
  const std::span labelled(samples.begin(), first_unlabelled);
  const std::span assisting(first_assisting, first_personal);
  const std::span personal(first_personal, samples.end());
  unlabelled_ = first_personal - first_unlabelled;
  labels_.NumberAll(labelled);
  for (const Sample& sample : assisting) {
    *sample.trace = Trace::At(Trace::Stage::kLeftOut);
  }
  const Examples examples(shared, keeps_copies_ ? &TuningOf(options_) : nullptr,
                          UsesProbes(options_));
  for (const Sample& sample : labelled) labels_.Count(sample, 1);
  labels_.FinishFit();

  const std::vector<uint32_t> active = labels_.Active();
  Backtest backtest(shared, &examples, labels_.size());
  options.held_out = [&](size_t place, Scores* scores) {
    const Sample& example = examples.all()[place];
    Note(example, *scores, active);
    backtest.Keep(place, *scores);
    if (example.outvoted == 0) return;
    for (const uint32_t i : examples.LessonsOf(place)) {
      Note(shared[i], *scores, active);
    }
  };
  if (assisting.empty() || !Assistant::Suits(options_)) {
    learner_->Fit(examples.all(), options);
  } else {
    MakeAssistant();
    assistant_->Fit(examples.all(), assisting, options);
    corrected_->set_supplement(assistant_.get());
  }
  if (options.stop.stop_requested()) return;
  examples.ShareTraces();
  copies_.set_typical_weight(examples.typical_weight());
  for (const Sample& sample : shared) Count(sample, 1);
  copies_.FinishFit();

  records_ = Array<LabelRecord>(labels_.size());
  const std::span records = records_.mutable_values();
  std::ranges::fill(records, LabelRecord());
  for (uint32_t c = 0; c < records.size(); ++c) {
    records[c].emphasis = examples.EmphasisOf(c);
  }
  if (options_.multi_label) backtest.FitCurves(records);
  Prepare(options_, {});
  backtest.Run(rules_, records);
  records_priors_ = Hash(options_.priors);

  // These go last, since they correct the shared model.
  std::ranges::sort(personal, {}, [](const Sample& sample) {
    return std::pair(sample.content, sample.time);
  });
  for (const Sample& sample : personal) {
    if (options.stop.stop_requested()) return;
    *sample.trace = {};
    Add(sample);
  }
  reports_.FinishFit();
}

void Model::MakeAssistant() {
  assistant_ = std::make_unique<Assistant>(options_, &labels_, corrected_);
}

bool Model::Restore(std::span<Sample> samples, Decoder* fit) {
  if (!Load(Part::kFit, fit)) return false;
  for (Sample& sample : samples) {
    if (sample.origin == Origin::kGuess) continue;
    sample.labels = labels_.Numbers(sample.label_names);
    if (labels_.size() > kMaxLabelNumbers) return false;
  }
  const auto accepts = [this](const Sample& one) { return Accepts(one); };
  if (!std::ranges::all_of(samples, accepts)) return false;
  const auto is_fitted = [](const Sample& sample) {
    return sample.trace->fitted() && !sample.personal();
  };
  std::vector<Sample> counted;
  std::vector<Sample> assisting;
  for (const Sample& sample : samples) {
    if (!is_fitted(sample)) continue;
    if (sample.origin == Origin::kGuess) {
      ++unlabelled_;
    } else {
      labels_.Count(sample, 1);
    }
    if (Assistant::Takes(sample)) {
      assisting.push_back(sample);
    } else if (Count(sample, 1)) {
      counted.push_back(sample);
    }
  }
  copies_.FinishFit();
  if (assistant_ != nullptr && !assistant_->Restore(assisting, &counted)) {
    return false;
  }
  if (!learner_->Restore(counted)) return false;
  for (const Sample& sample : samples) {
    if (!is_fitted(sample)) Add(sample);
  }
  reports_.FinishFit();
  return true;
}

bool Model::Accepts(const Sample& sample) const {
  const Trace& trace = *sample.trace;
  const auto separators =
      std::ranges::count(sample.label_names, kLabelSeparator);
  return std::min({trace.lead, trace.discounted_lead, trace.header_lead}) >=
             -LeadHistogram::kBins &&
         trace.stage() <= Trace::Stage::kLeftOut &&
         std::ranges::all_of(trace.steps, [&](const Step& step) {
           return step.amount == 0 ||
                  (step.rival < labels_.size() && step.gainer <= separators);
         });
}

void Model::Add(Sample sample) {
  if (Assistant::Takes(sample)) return ApplyToAssistant(sample, 1);
  sample.labels = labels_.Numbers(sample.label_names);
  if (sample.trace->stage() != Trace::Stage::kUnlearned)
    return Apply(sample, 1);
  *sample.trace = Trace::At(Trace::Stage::kLive);
  if (!sample.personal()) return Learn(sample);
  reports_.Apply(sample, 1);
  if (personal_ == nullptr) return;
  Scores scores;
  learner_->Prepare();
  learner_->Score(sample.features, &scores);
  Note(sample, scores, labels_.Active());
  personal_->Learn(sample);
}

// Learns a shared lesson between replays.
void Model::Learn(Sample sample) {
  using enum Copies::Standing;
  const auto standing = keeps_copies_ ? copies_.StandingOf(sample) : kFirst;
  // The model has met a copy, so this one's score would not be held out.
  if (standing == kFirst) {
    Scores scores;
    learner_->Prepare();
    learner_->Score(sample.features, &scores);
    Note(sample, scores, labels_.Active());
  }
  if (keeps_copies_) sample.trace->marks |= Trace::kRepeated;
  sample.strength =
      standing == kMinority
          ? 0
          : static_cast<float>(std::min(InLessons(sample.weight), 1.0));
  labels_.Count(sample, 1);
  learner_->Learn(sample);
  Count(sample, 1);
}

// Puts a lesson's held-out leads into its trace, unless its label is new.
void Model::Note(const Sample& sample, const Scores& held_out,
                 std::span<const uint32_t> active) const {
  if (labels_[sample.labels[0]].counts.lessons == 0) return;
  NoteLeads(sample, held_out, active, labels_.spam(), full_resemblance_);
}

// One that the last replay did not have waits for the next.
void Model::ApplyToAssistant(Sample sample, int sign) {
  ++assistant_changes_;
  if (!sample.trace->fitted()) *sample.trace = Trace::At(Trace::Stage::kLive);
  if (sample.origin == Origin::kGuess) {
    unlabelled_ += static_cast<uint64_t>(sign);
  } else {
    sample.labels = labels_.Numbers(sample.label_names);
    labels_.Count(sample, sign);
  }
  if (assistant_ != nullptr && sample.trace->fitted()) {
    assistant_->Apply(sample, sign);
  }
}

void Model::Subtract(Sample sample) {
  if (Assistant::Takes(sample)) return ApplyToAssistant(sample, -1);
  sample.labels = labels_.Numbers(sample.label_names);
  Apply(sample, -1);
}

void Model::Apply(const Sample& sample, int sign) {
  if (sample.personal()) {
    reports_.Apply(sample, sign);
    if (personal_ != nullptr) personal_->Apply(sample, sign);
    return;
  }
  labels_.Count(sample, sign);
  if (Count(sample, sign)) learner_->Apply(sample, sign);
}

// Keeps the statistics of a shared lesson. Returns whether the learner counts
// it too.
bool Model::Count(const Sample& sample, int sign) {
  const Trace& trace = *sample.trace;
  const bool counted = trace.stage() != Trace::Stage::kLeftOut &&
                       (!trace.repeated() || copies_.Count(sample, sign));
  held_out_.Count(sample, sign, counted);
  return counted;
}

bool Model::Disputes(const Trace& trace) const {
  return -LeadHistogram::LeadOf(trace.lead) >= disputed_lead_;
}

Experience Model::experience() const {
  return {labels_,           held_out_,
          records_.values(), only_probes_,
          one_sided_,        assistant_ == nullptr ? 0 : assistant_->chosen()};
}

void Model::Prepare(const ModelOptions& options,
                    std::span<const LabelHistory> history) {
  learner_->Prepare();
  if (corrected_ != nullptr) weights_ = &corrected_->weights();
  if (assistant_ != nullptr) {
    assistant_->Prepare();
    weights_ = &assistant_->first_weights();
  }
  uint64_t lessons = 0;
  for (const LabelBook::Label& label : labels_.all()) {
    lessons += label.own_lessons();
  }
  only_probes_ =
      UsesProbes(options) && OthersWereChosen(held_out_.probe_lessons, lessons);
  // Users of a filter report only its mistakes, which are nearly all of one
  // sort, and its flag has guards of its own.
  const bool filter = FlagPolicyOf(options).by_probability &&
                      std::max(labels_.ham(), labels_.spam()) != kNoLabel;
  one_sided_ =
      filter || options.multi_label ? "" : OneSidedLabel(labels_, history);
  rules_ = MakeRules(experience(), options);
  stale_ =
      learner_->stale() || assistant_changes_ > 0 ||
      (!rules_.thresholds.empty() && records_priors_ != Hash(options.priors));
}

void Model::LookUp(std::span<const uint32_t> keys, uint32_t* found) const {
  if (weights_ != nullptr) weights_->Find(keys, found);
}

void Model::Prefetch(const Features& features) const {
  const std::span<const uint32_t> keys = features.vector.keys;
  if (weights_ != nullptr) weights_->Prefetch({features.found, keys.size()});
  for (const KeyIndex* index : counts_) index->Prefetch(keys);
}

void Model::Score(const Features& features, Scores* scores) const {
  // Only some kinds and documents set these.
  scores->header_values.clear();
  scores->resemblance = 1;
  scores->warnings.clear();
  scores->copies.clear();
  scores->report = Scores::Report::kNone;
  learner_->Score(features, scores);
  if (features.user.empty()) return copies_.Score(features, scores);
  if (rules_.flag) {
    reports_.Score(features,
                   SpamLeads::In(*scores, labels_.spam(), labels_.ham()),
                   scores);
  }
  // What a user has taught comes before what others have repeated.
  if (personal_ == nullptr || !personal_->Score(features, scores)) {
    copies_.Score(features, scores);
  }
}

Grounds Model::Decide(const Features& features, Result* result) const {
  thread_local Scores scores;
  Score(features, &scores);
  const Grounds grounds = Judge(rules_, scores, result);
  result->unfamiliar = UnfamiliarShare(features, scores);
  return grounds;
}

std::optional<SpamLeads> Model::SpamLeadsOf(const SparseVector& vector) const {
  if (!rules_.flag) return std::nullopt;
  thread_local Scores scores;
  Score({vector}, &scores);
  return SpamLeads::In(scores, labels_.spam(), labels_.ham());
}

Explanation Model::Explain(const Features& features,
                           std::span<const std::string> names) const {
  Explanation explanation;
  const auto [label, rival, headers_only] =
      Decide(features, &explanation.result);
  explanation.prior = explanation.result.score;
  const std::vector<uint32_t>& numbers = rules_.numbers;
  if (numbers.size() < 2) return explanation;
  const Question question = {features,       names,   numbers[label],
                             numbers[rival], numbers, headers_only};
  explanation.rival = labels_[question.rival].name;
  if (explanation.rival.empty()) explanation.rival = "(no label)";
  learner_->Explain(question, &explanation);
  if (assistant_ != nullptr) assistant_->Explain(question, &explanation);
  if (personal_ != nullptr) personal_->Explain(question, &explanation);
  if (!explanation.columns.empty()) explanation.priors = rules_.priors;
  Tidy(&explanation.contributions);

  Scores blank;  // What an empty document scores.
  learner_->Score({}, &blank);
  explanation.prior = blank.values[question.label] + rules_.shifts[label] -
                      blank.values[question.rival] - rules_.shifts[rival];
  return explanation;
}

void Model::Describe(ModelInfo* info) const {
  learner_->Describe(info);
  for (const LabelBook::Label& label : labels_.all()) {
    if (label.counts.lessons == 0 || label.name.empty()) continue;
    info->lessons[label.name] = label.counts.lessons;
    info->starter_lessons += label.counts.starter;
    if (label.counts.starter > 0) info->starter_labels.push_back(label.name);
  }
  if (unlabelled_ > 0) info->guessing = {.documents = unlabelled_};
  if (assistant_ != nullptr) assistant_->Describe(info);
  info->one_sided = one_sided_;
  DescribeRules(rules_, experience(), info);
}

TableSize Model::SharedSize() const {
  TableSize size = learner_->Size();
  size.allocated += copies_.Size().allocated;
  if (assistant_ != nullptr) {
    size.needed += assistant_->Size().needed;
    size.allocated += assistant_->Size().allocated;
  }
  return size;
}

TableSize Model::PersonalSize() const {
  TableSize size = personal_ == nullptr ? TableSize() : personal_->Size();
  size.allocated += reports_.Size().allocated;
  return size;
}

uint64_t Model::Digest() const {
  std::vector<uint64_t> hashes;
  uint64_t sum = 0;
  for (const auto& [name, counts] : labels_.all()) {
    hashes.push_back(Hash(name));
    sum +=
        hashes.back() * counts.lessons +
        Mix(1, hashes.back()) * (counts.weight - counts.lessons * kUnitWeight);
  }
  for (const Tables* tables : tables_) sum += tables->Digest(hashes);
  if (assistant_ != nullptr) sum += assistant_->Digest();
  return Hash(BytesOf(sum));
}

std::vector<KeyIndex*> Model::GrowingIndexes() {
  std::vector<KeyIndex*> all;
  for (Tables* tables : tables_) {
    for (KeyIndex* index : tables->GrowingIndexes()) all.push_back(index);
  }
  return all;
}

void Model::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kDelta) labels_.Save(part, out);
  if (part == Part::kDelta) held_out_.Save(out);
  for (const Tables* tables : tables_) tables->Save(part, out);
  if (part == Part::kFit || part == Part::kBase) {
    out->Put(records_priors_);
    out->PutArray(records_.values());
    out->Put(uint64_t{assistant_ != nullptr ? 1U : 0U});
  }
  if (part == Part::kDelta)
    out->Put(std::array{unlabelled_, assistant_changes_});
  if (assistant_ != nullptr) assistant_->Save(part, out);
}

bool Model::Load(Part part, Decoder* in) {
  if (part == Part::kFit || part == Part::kDelta || part == Part::kFormat2) {
    if (!labels_.Load(part, in)) return false;
  }
  if (part == Part::kFormat2) {
    const auto still_fitted = in->GetVector<uint64_t>();
    held_out_.Load(in);
    labels_.SetFormat2Counts(in->GetVector<uint64_t>(), still_fitted);
  }
  if (part == Part::kDelta) held_out_.Load(in);
  learner_->Load(part, in);
  if (part == Part::kFit && in->at_end()) return in->ok();  // Of format 2.
  for (Tables* tables : std::span(tables_).subspan(1)) tables->Load(part, in);
  if (part == Part::kFit || part == Part::kBase) {
    records_priors_ = in->Get<uint64_t>();
    if (part == Part::kFit) in->set_transient();  // The log may be replaced.
    records_ = Array<LabelRecord>(in);
    if (in->Get<uint64_t>() != 0) {
      if (!Assistant::Suits(options_)) return false;
      MakeAssistant();
      corrected_->set_supplement(assistant_.get());
    }
  }
  if (part == Part::kDelta) {
    unlabelled_ = in->Get<uint64_t>();
    assistant_changes_ = in->Get<uint64_t>();
  }
  return assistant_ != nullptr ? assistant_->Load(part, in) : in->ok();
}

}  // namespace tamis
