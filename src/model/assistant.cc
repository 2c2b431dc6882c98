#include "model/assistant.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "model/copies.h"
#include "model/guesser.h"
#include "model/judge.h"
#include "model/probes.h"
#include "tamis/settings.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Held-out scores are kept for as many lessons as have this many in all.
constexpr size_t kMaxHeldOutScores = size_t{1} << 19;
// Guessing may take this part of the model's memory for the lessons, and as
// much for the unlabelled texts.
constexpr uint64_t kMemoryPart = 4;
constexpr size_t kBytesPerScore = 28;

// How many samples from `next` on guessing can afford.
template <typename Iterator>
size_t Affordable(Iterator next, Iterator end, size_t labels,
                  uint64_t max_memory) {
  size_t count = 0;
  uint64_t bytes = 0;
  for (; next != end; ++next) {
    bytes += Guesser::kBytesPerFeature * next->features.vector.keys.size() +
             kBytesPerScore * labels;
    if (bytes > max_memory / kMemoryPart) break;
    ++count;
  }
  return std::min(count, Guesser::kMaxDocuments / 2);
}

double LeadOf(uint32_t label, std::span<const double> scores) {
  return Leaders::Of(scores).LeadOf(label, scores);
}

double ShareOf(const std::vector<bool>& marks) {
  return static_cast<double>(std::ranges::count(marks, true)) /
         static_cast<double>(marks.size());
}

}  // namespace

// The work of Fit(), once the starter is fitted.
class Assistant::Replay {
 public:
  Replay(Assistant* assistant, std::span<const Sample> examples,
         const FitOptions& options)
      : assistant_(*assistant),
        tuning_(TuningOf(assistant->options_)),
        settings_(tuning_.assistance),
        labels_(assistant->labels_.size()),
        examples_(examples),
        // The last ones meet the best model.
        checked_(examples.last(
            std::min(kMaxHeldOutScores / std::max<size_t>(labels_, 1),
                     Affordable(examples.rbegin(), examples.rend(), labels_,
                                assistant->options_.max_memory)))),
        options_(options),
        from_starter_(StarterScores(checked_)) {}

  void Run(std::vector<Sample> unlabelled) {
    Trial trial = FitLearner({});
    KeepNew(&unlabelled);
    if (!stopped() && labels_ >= 2 && !unlabelled.empty()) {
      TryGuesses(unlabelled, &trial);
    }
    if (stopped()) return;
    assistant_.blend_ = trial.blend;
    Scores scores;
    for (size_t i = 0; i < checked_.size(); ++i) {
      scores.values.assign(trial.own[i].begin(), trial.own[i].end());
      trial.blend.Apply(from_starter_[i], scores.values);
      options_.held_out(examples_.size() - checked_.size() + i, &scores);
    }
  }

 private:
  // One way to make the model, and how the checked lessons fare without
  // themselves.
  struct Trial {
    ScoreTable own;
    Blend blend;
    std::vector<bool> right;  // For those that are a fair test.
    // The lead of each guess's label, without that guess.
    std::vector<double> guess_leads;
  };

  // The texts to guess at, and what holds whichever lessons are held out.
  struct Pool {
    std::span<const Sample> texts;
    ScoreTable from_starter;
    Blend blend;  // That of the model without guesses.
    Guesser::ByLength shares;
  };

  bool stopped() const { return options_.stop.stop_requested(); }

  ScoreTable StarterScores(std::span<const Sample> samples) const {
    ScoreTable table(samples.size(), assistant_.starter_ ? labels_ : 0);
    Scores scores;
    for (size_t i = 0; i < samples.size() && assistant_.starter_; ++i) {
      assistant_.starter_->Score(samples[i].features, &scores);
      std::ranges::copy(scores.values, table[i].begin());
    }
    return table;
  }

  // Leaves one text of each kind that is not a lesson, in the order of their
  // fingerprints, which depends on nothing else.
  void KeepNew(std::vector<Sample>* unlabelled) const {
    if (unlabelled->empty()) return;
    absl::flat_hash_set<uint64_t> met;
    for (const Sample& example : examples_) {
      met.insert(Fingerprint(example.features));
    }
    std::vector<std::tuple<uint64_t, uint64_t, size_t>> order;
    for (const Sample& sample : *unlabelled) {
      *sample.trace = Guesses::TraceFor(kNoLabel);
      order.emplace_back(Fingerprint(sample.features), sample.content,
                         order.size());
    }
    std::ranges::sort(order);
    std::vector<Sample> kept;
    for (const auto& [fingerprint, content, i] : order) {
      if (met.insert(fingerprint).second) kept.push_back((*unlabelled)[i]);
    }
    kept.resize(Affordable(kept.begin(), kept.end(), labels_,
                           assistant_.options_.max_memory));
    *unlabelled = std::move(kept);
  }

  // `leak` is empty, or is to be taken off the held-out scores.
  Trial FitLearner(std::span<const Sample> guesses,
                   const ScoreTable& leak = {}) const {
    std::vector<Sample> samples(examples_.begin(), examples_.end());
    for (const Sample& example : examples_) example.trace->steps = {};
    samples.insert(samples.end(), guesses.begin(), guesses.end());
    Trial trial = {ScoreTable(checked_.size(), labels_)};
    const size_t first = examples_.size() - checked_.size();
    const auto keep = [&](size_t place, Scores* scores) {
      if (place >= examples_.size()) {
        trial.guess_leads.push_back(
            LeadOf(samples[place].labels[0], scores->values));
      } else if (place >= first) {
        std::ranges::copy(scores->values, trial.own[place - first].begin());
      }
    };
    assistant_.learner_->Fit(samples,
                             {options_.spare_bytes, options_.stop, keep});
    for (size_t i = 0; i < leak.size(); ++i) {
      std::ranges::transform(trial.own[i], leak[i], trial.own[i].begin(),
                             std::minus());
    }
    Test(!guesses.empty(), &trial);
    return trial;
  }

  Blend ExpectedBlend(bool with_guesses) const {
    Blend blend = {with_guesses ? settings_.guessed_share : 1};
    if (!assistant_.starter_) return blend;
    // Whether a text has an opinion at all carries over to other kinds of text
    // far worse than which one it has.
    const size_t labels =
        assistant_.starter_->learner().formula().label_count();
    const double trust = labels > 2 ? 0.5 : 1;
    blend.starter = trust * (with_guesses ? settings_.guessed_starter_share
                                          : settings_.starter_share);
    if (with_guesses) blend.own *= trust;
    return blend;
  }

  // The checked lessons that say how the model will do, as their places.
  std::vector<size_t> FairLessons() const {
    const auto is_probe = [](const Sample& one) {
      return IsProbe(one.content);
    };
    const bool only_probes = OthersWereChosen(
        std::ranges::count_if(examples_, is_probe), examples_.size());
    std::vector<size_t> places;
    for (size_t i = 0; i < checked_.size(); ++i) {
      if (checked_[i].trace->stage() == Trace::Stage::kFitted &&
          (!only_probes || is_probe(checked_[i]))) {
        places.push_back(i);
      }
    }
    return places;
  }

  // Sets `blend` and `right`.
  void Test(bool with_guesses, Trial* trial) const {
    const std::vector<size_t> places = FairLessons();
    ScoreTable own(places.size(), labels_);
    ScoreTable starter(places.size(), labels_);
    std::vector<uint32_t> labels;
    for (size_t i = 0; i < places.size(); ++i) {
      std::ranges::copy(trial->own[places[i]], own[i].begin());
      std::ranges::copy(from_starter_[places[i]], starter[i].begin());
      labels.push_back(checked_[places[i]].labels[0]);
    }
    if (assistant_.starter_ || with_guesses) {
      trial->blend = FitBlend(own, starter, labels, ExpectedBlend(with_guesses),
                              settings_);
    }
    for (size_t i = 0; i < places.size(); ++i) {
      trial->blend.Apply(starter[i], own[i]);
      trial->right.push_back(Leaders::Of(own[i]).first == labels[i]);
    }
  }

  // The labels' shares of the unlabelled texts: those of the lessons, which
  // are a sample of them, drawn towards what the starter finds or else towards
  // even shares.
  std::vector<double> Shares(const Pool& pool) const {
    const double doubt = settings_.share_doubt;
    std::vector<double> shares(labels_, assistant_.starter_ ? 0 : doubt);
    std::vector<double> scores;
    for (size_t i = 0; i < pool.texts.size() && assistant_.starter_; ++i) {
      scores.assign(labels_, 0);
      pool.blend.Apply(pool.from_starter[i], scores);
      shares[Leaders::Of(scores).first] +=
          doubt * static_cast<double>(labels_) /
          static_cast<double>(pool.texts.size());
    }
    for (const size_t i : FairLessons()) ++shares[checked_[i].labels[0]];
    double sum = 0;
    for (const double share : shares) sum += share;
    for (double& share : shares) share /= sum;
    return shares;
  }

  // Moves the shares by as much as the lessons of each length differ from all.
  Guesser::ByLength SplitByLength(const std::vector<double>& shares) const {
    const std::vector<size_t> lessons = FairLessons();
    std::vector<double> overall(labels_);
    std::array<double, 2> sizes{};
    Guesser::ByLength split = {overall, overall};
    for (const size_t i : lessons) {
      const size_t length = Guesser::LengthOf(checked_[i]);
      overall[checked_[i].labels[0]] += 1 / static_cast<double>(lessons.size());
      ++split[length][checked_[i].labels[0]];
      ++sizes[length];
    }
    for (size_t length = 0; length < sizes.size(); ++length) {
      for (size_t c = 0; c < labels_; ++c) {
        const double excess = split[length][c] - sizes[length] * overall[c];
        split[length][c] =
            shares[c] + excess / (sizes[length] + settings_.length_doubt);
      }
    }
    return split;
  }

  // Guesses without the lessons that `held_out` marks. The advice comes from a
  // model of the other lessons and the starter.
  std::vector<uint32_t> Guess(const Pool& pool,
                              const std::vector<bool>& held_out,
                              Guesser* guesser) const {
    std::vector<Trace> traces(checked_.size());
    std::vector<Sample> lessons;
    for (size_t i = 0; i < checked_.size(); ++i) {
      if (!held_out[i]) lessons.emplace_back(checked_[i]).trace = &traces[i];
    }
    CorrectedLearner learner(assistant_.options_, &assistant_.labels_);
    learner.FitOnce(lessons, {options_.spare_bytes, options_.stop});
    if (stopped()) return {};
    ScoreTable advice(pool.texts.size(), labels_);
    Scores scores;
    for (size_t i = 0; i < advice.size(); ++i) {
      learner.Score(pool.texts[i].features, &scores);
      pool.blend.Apply(pool.from_starter[i], scores.values);
      for (size_t c = 0; c < labels_; ++c) {
        advice[i][c] = scores.values[c] / pool.blend.own;
      }
    }
    return guesser->Guess(pool.shares, advice, held_out);
  }

  // A lesson has had a hand in the guesses, so they flatter it even when it is
  // held out. This finds by how much, from guesses that are made without it.
  ScoreTable Leak(const Pool& pool, std::span<const uint32_t> guesses,
                  Guesser* guesser) const {
    if (checked_.empty()) return {};
    const size_t folds = settings_.folds;
    // Each label is dealt out over the folds.
    std::vector<size_t> fold_of;
    fold_of.reserve(checked_.size());
    std::vector<size_t> dealt(labels_);
    for (const Sample& lesson : checked_) {
      fold_of.push_back((lesson.labels[0] + dealt[lesson.labels[0]]++) % folds);
    }
    ScoreTable leak = guesser->ScoreLessons(guesses);
    for (size_t fold = 0; fold < folds && !stopped(); ++fold) {
      std::vector<bool> held_out;
      held_out.reserve(fold_of.size());
      for (const size_t its : fold_of) held_out.push_back(its == fold);
      const ScoreTable honest =
          guesser->ScoreLessons(Guess(pool, held_out, guesser));
      for (size_t i = 0; i < held_out.size(); ++i) {
        if (!held_out[i]) continue;
        std::ranges::transform(leak[i], honest[i], leak[i].begin(),
                               std::minus());
      }
    }
    return leak;
  }

  // Replaces `trial`, which has no guesses, unless they clearly do harm.
  void TryGuesses(std::span<const Sample> unlabelled, Trial* trial) const {
    Pool pool = {unlabelled, StarterScores(unlabelled), trial->blend};
    pool.shares = SplitByLength(Shares(pool));
    Guesser guesser(checked_, unlabelled, labels_, tuning_,
                    Alpha(assistant_.options_));
    const std::vector<uint32_t> labels =
        Guess(pool, std::vector<bool>(checked_.size()), &guesser);
    const ScoreTable leak = Leak(pool, labels, &guesser);
    std::vector<Sample> guesses;
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] == kNoLabel) continue;
      *unlabelled[i].trace = Guesses::TraceFor(labels[i]);
      guesses.push_back(Guesses::AsCounted(unlabelled[i]));
    }
    if (stopped()) return;
    Trial with = FitLearner(guesses, leak);
    if (stopped()) return;
    Verdict& verdict = assistant_.verdict_;
    if (with.right.size() >= settings_.min_tested) {
      verdict = {ShareOf(trial->right), ShareOf(with.right),
                 IsClearlyWorse(with, *trial) ? 1U : 0U};
    }
    if (verdict.harmful != 0) {
      for (const Sample& guess : guesses) {
        *guess.trace = Guesses::TraceFor(kNoLabel);
      }
      *trial = FitLearner({});
      return;
    }
    MeasureEchoes(guesses, with.guess_leads);
    *trial = std::move(with);
  }

  // A sign test on the lessons that only one of them has right.
  bool IsClearlyWorse(const Trial& trial, const Trial& other) const {
    double wins = 0;
    double losses = 0;
    for (size_t i = 0; i < trial.right.size(); ++i) {
      if (trial.right[i] != other.right[i]) ++(trial.right[i] ? wins : losses);
    }
    return losses - wins > settings_.harm * std::sqrt(losses + wins);
  }

  void MeasureEchoes(std::span<const Sample> guesses,
                     std::span<const double> leads) const {
    std::vector<Guesses::Guess> all;
    Scores scores;
    for (size_t i = 0; i < guesses.size(); ++i) {
      const uint32_t label = guesses[i].labels[0];
      assistant_.learner_->Score(guesses[i].features, &scores);
      all.push_back(
          {Fingerprint(guesses[i].features), label,
           static_cast<float>(LeadOf(label, scores.values) - leads[i])});
    }
    assistant_.guesses_.Set(all);
  }

  Assistant& assistant_;
  const Tuning& tuning_;
  const Assistance& settings_;
  const size_t labels_;
  const std::span<const Sample> examples_;
  const std::span<const Sample> checked_;  // Those whose scores are kept.
  const FitOptions& options_;
  const ScoreTable from_starter_;  // For those.
};

bool Assistant::Suits(const ModelOptions& options) {
  return options.kind == Kind::kCorrected && !options.multi_label &&
         options.profile != Profile::kMail;
}

Assistant::Assistant(ModelOptions options, const LabelBook* labels,
                     CorrectedLearner* learner)
    : options_(std::move(options)), labels_(*labels), learner_(learner) {}

void Assistant::Fit(std::span<const Sample> examples,
                    std::span<const Sample> others, const FitOptions& options) {
  std::vector<Sample> starter;
  std::vector<Sample> unlabelled;
  for (const Sample& sample : others) {
    (sample.origin == Origin::kGuess ? unlabelled : starter).push_back(sample);
  }
  if (!starter.empty()) {
    starter_.emplace(options_, &labels_).Fit(std::move(starter), options);
    if (options.stop.stop_requested()) return;
    starter_->Prepare();
  }
  Replay(this, examples, options).Run(std::move(unlabelled));
}

bool Assistant::Restore(std::span<const Sample> others,
                        std::vector<Sample>* for_learner) {
  std::vector<Sample> starter;
  for (const Sample& sample : others) {
    if (sample.origin == Origin::kStarter) {
      starter.push_back(sample);
    } else if (const Sample guess = Guesses::AsCounted(sample);
               !guess.labels.empty()) {
      for_learner->push_back(guess);
    }
  }
  return starter_ ? starter_->Restore(std::move(starter)) : starter.empty();
}

void Assistant::Apply(const Sample& sample, int sign) {
  if (sample.origin == Origin::kStarter) {
    if (starter_) starter_->Apply(sample, sign);
  } else if (const Sample guess = Guesses::AsCounted(sample);
             !guess.labels.empty() && guess.labels[0] < labels_.size()) {
    learner_->Apply(guess, sign);
  }
}

void Assistant::Prepare() {
  if (starter_) starter_->Prepare();
}

const Weights& Assistant::first_weights() const {
  return starter_ && learner_->empty() ? starter_->learner().weights()
                                       : learner_->weights();
}

void Assistant::Complete(const Features& features, bool alone,
                         Scores* scores) const {
  if (const Guesses::Guess* guess = guesses_.Find(features);
      guess != nullptr && guess->label < scores->values.size()) {
    scores->values[guess->label] -= guess->echo;
  }
  if (!starter_) return blend_.Apply({}, scores->values);
  thread_local Scores from_starter;
  starter_->Score(alone ? features : Features{features.vector}, &from_starter);
  blend_.Apply(from_starter.values, scores->values);
  scores->familiar = std::max(scores->familiar, from_starter.familiar);
}

void Assistant::Explain(const Question& question,
                        Explanation* explanation) const {
  std::vector<Explanation::Contribution>& all = explanation->contributions;
  if (const Guesses::Guess* guess = guesses_.Find(question.features);
      guess != nullptr &&
      (guess->label == question.label || guess->label == question.rival)) {
    all.push_back({"(less its own guess)",
                   guess->label == question.label ? -guess->echo : guess->echo,
                   true});
  }
  const size_t own = all.size();
  Question again = question;
  again.features.found = nullptr;
  if (starter_) starter_->Explain(again, explanation);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].weight *= i < own ? blend_.own : blend_.starter;
  }
}

void Assistant::Describe(ModelInfo* info) const {
  if (starter_) {
    ModelInfo its;
    starter_->learner().Describe(&its);
    info->features += its.features;
    // The two tables' features overlap in a way that neither has measured.
    info->expected_unfamiliar.reset();
    if (blend_.starter > 0) info->starter_lessons_used = info->starter_lessons;
  }
  if (!info->guessing) return;
  Guessing& guessing = *info->guessing;
  std::vector<uint64_t> counts(labels_.size());
  for (const Guesses::Guess& guess : guesses_.all()) {
    if (guess.label < counts.size()) ++counts[guess.label];
  }
  for (size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] > 0) guessing.guesses[labels_[c].name] = counts[c];
  }
  if (!guessing.guesses.empty()) info->expected_unfamiliar.reset();
  if (verdict_.before >= 0) guessing.before = verdict_.before;
  if (verdict_.after >= 0) guessing.after = verdict_.after;
  guessing.harmful = verdict_.harmful != 0;
}

void Assistant::Save(Part part, Encoder* out) const {
  if (part == Part::kFit || part == Part::kBase) {
    out->Put(std::array{blend_.own, blend_.starter});
    out->PutArray<double>(blend_.offsets);
    out->Put(blend_.chosen);
    out->Put(verdict_);
    guesses_.Save(out);
    out->Put(uint64_t{starter_ ? 1U : 0U});
  }
  if (starter_) starter_->Save(part, out);
}

bool Assistant::Load(Part part, Decoder* in) {
  if (part == Part::kFit || part == Part::kBase) {
    blend_ = {in->Get<double>(), in->Get<double>(), in->GetVector<double>(),
              in->Get<double>()};
    verdict_ = in->Get<Verdict>();
    guesses_.Load(in);
    if (in->Get<uint64_t>() != 0) starter_.emplace(options_, &labels_);
  }
  return starter_ ? starter_->Load(part, in) : in->ok();
}

// The rest follows from the lessons and guesses that the learners count.
uint64_t Assistant::Digest() const { return starter_ ? starter_->Digest() : 0; }

TableSize Assistant::Size() const {
  TableSize size = starter_ ? starter_->learner().Size() : TableSize();
  size.allocated += guesses_.all().size_bytes();
  return size;
}

}  // namespace tamis
